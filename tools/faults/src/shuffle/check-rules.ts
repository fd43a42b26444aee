import { ConfigMaps, Pods, StatefulSets } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { beginsDeletion } from '../env/history.ts';
import { CONF, isServer, ordinalOf, recordOf, SERVER_SET, ShuffleServices } from './service.ts';
import type { Uniffle } from './uniffle.ts';

/**
 * Checks every deletion in one namespace. `deletedByOthers` has the uids that the workload itself has asked to delete.
 */
export function checkShuffleRules(
  env: TestEnv,
  namespace: string,
  uniffle: Uniffle,
  deletedByOthers: ReadonlySet<string>,
): void {
  const { history, violated, count } = env;
  const drained = new Set<string>();
  /** Pods that the StatefulSet's controller has had reason to delete. */
  const surplus = new Set<string>();
  const noteSurplus = (): void => {
    const set = history.get(StatefulSets, namespace, SERVER_SET);
    for (const pod of history.all(Pods, namespace).filter(isServer))
      if (controllerOf(pod)?.uid !== set?.metadata.uid || ordinalOf(pod) >= (set?.spec?.replicas ?? 0))
        surplus.add(pod.metadata.uid);
  };

  history.on(StatefulSets, namespace, noteSurplus);
  history.on(ShuffleServices, namespace, ({ object: service, after }) => {
    for (const { uid, step } of recordOf(service).drains) if (step === 'Drained') drained.add(uid);
    if (!after) count('shuffle services torn down');
  });
  history.on(ConfigMaps, namespace, (change) => {
    if (beginsDeletion(change) && change.object.metadata.name === CONF)
      violated('the operator deletes only its own objects', "the user's ConfigMap was deleted");
  });
  history.on(Pods, namespace, (change) => {
    const { object: pod, before } = change;
    if (!before) noteSurplus();
    if (!isServer(pod) || !beginsDeletion(change)) return;
    const { name, uid, annotations } = pod.metadata;
    const harm = annotations?.['muster/force-delete'] ? undefined : uniffle.harmIfStopped(pod);
    if (harm) violated('no shuffle server is deleted undrained', `${name} (${uid}) ${harm}`);
    else if (drained.has(uid)) count(`servers drained${uniffle.hasServed(pod) ? ' of data' : ' idle'}`);
    else if (!deletedByOthers.has(uid) && !surplus.has(uid))
      violated('a deletion is recorded first', `nothing stored calls for the deletion of ${name} (${uid})`);
  });
}
