import { ConfigMaps, Pods, StatefulSets } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import { beginsDeletion } from '../stage/history.ts';
import type { Stage } from '../stage/stage.ts';
import { CONF, isServer, ordinalOf, recordOf, SERVER_SET, ShuffleServices } from './service.ts';
import type { Uniffle } from './uniffle.ts';

/** Judges every deletion in one namespace. `byOthers` has the uids that the workload itself has asked to delete. */
export function refereeServers(
  stage: Stage,
  namespace: string,
  uniffle: Uniffle,
  byOthers: ReadonlySet<string>,
): void {
  const { history, violated, tally } = stage;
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
    if (!after) tally('shuffle services torn down');
  });
  history.on(ConfigMaps, namespace, (change) => {
    if (beginsDeletion(change) && change.object.metadata.name === CONF)
      violated('only our own is deleted', "the user's ConfigMap was deleted");
  });
  history.on(Pods, namespace, (change) => {
    const { object: pod, before } = change;
    if (!before) noteSurplus();
    if (!isServer(pod) || !beginsDeletion(change)) return;
    const { name, uid, annotations } = pod.metadata;
    const stake = annotations?.['muster/force-delete'] ? undefined : uniffle.stake(pod);
    if (stake) violated('no server goes undrained', `${name} (${uid}) ${stake}`);
    else if (drained.has(uid)) tally(`servers drained${uniffle.hasServed(pod) ? ' of data' : ' idle'}`);
    else if (!byOthers.has(uid) && !surplus.has(uid))
      violated('the record comes before the deletion', `nothing stored says that ${name} (${uid}) is to go`);
  });
}
