import type { ShuffleService } from '@muster/crd-schema';
import { ConfigMaps, Pods, StatefulSets, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { controllerOf } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { MAX_FAULT_MS } from '../env/faults.ts';
import { beginsDeletion } from '../env/history.ts';
import {
  CONF,
  DRAIN_DEADLINE_MS,
  expiryMsOf,
  isServer,
  ordinalOf,
  recordOf,
  SERVER_SET,
  SERVICE,
  ShuffleServices,
} from './service.ts';
import type { Uniffle } from './uniffle.ts';

/** The longest that the operator's watch of the ConfigMap may lag, with a request that stalls after that. */
const NOTICED_WITHIN_MS = 2 * MAX_FAULT_MS;

/** Checks every deletion in one namespace. */
export function checkShuffleRules(env: TestEnv, namespace: string, uniffle: Uniffle): void {
  const { history, clock, violated, count, deletedByOthers } = env;
  /** Pods whose drain has outlasted `muster/drain-deadline`. */
  const overdue = new Set<string>();
  const drained = new Set<string>();
  const everPostponed = new Set<string>();
  /** Pods that the StatefulSet's controller has had reason to delete. */
  const surplus = new Set<string>();
  const noteSurplus = (): void => {
    const set = history.get(StatefulSets, namespace, SERVER_SET);
    for (const pod of history.all(Pods, namespace).filter(isServer))
      if (
        pod.status?.phase === 'Failed' ||
        controllerOf(pod)?.uid !== set?.metadata.uid ||
        ordinalOf(pod) >= (set?.spec?.replicas ?? 0)
      )
        surplus.add(pod.metadata.uid);
  };

  const noteDrains = (service: Stored<ShuffleService>): void => {
    const hasDeadline = service.metadata.annotations?.['muster/drain-deadline'] !== undefined;
    for (const { uid, step, startedAt, postponed } of recordOf(service).drains) {
      if (postponed && !everPostponed.has(uid)) count('drains postponed');
      if (postponed) everPostponed.add(uid);
      if (step === 'Drained') drained.add(uid);
      if (step === 'Drained' && hasDeadline && clock.now() >= startedAt + DRAIN_DEADLINE_MS) overdue.add(uid);
    }
  };

  let unusableSince = Infinity;
  const noteUsability = (): void => {
    const conf = history.get(ConfigMaps, namespace, CONF);
    unusableSince = conf && expiryMsOf(conf) !== undefined ? Infinity : Math.min(unusableSince, clock.now());
  };
  const checkReplacement = ({ metadata: { name, uid, annotations } }: Stored<Pod>): void => {
    const service = history.get(ShuffleServices, namespace, SERVICE);
    const isForUpgrade =
      service && recordOf(service).drains.some((each) => each.uid === uid && each.cause === 'Upgrade');
    const isOperators =
      !deletedByOthers.has(uid) && !surplus.has(uid) && !annotations?.['muster/force-delete'];
    if (isForUpgrade && isOperators && clock.now() - unusableSince > NOTICED_WITHIN_MS)
      violated(
        'an upgrade removes no shuffle server that cannot be replaced',
        `${name} (${uid}) was deleted without a usable ConfigMap`,
      );
  };

  history.onRestore(noteUsability);
  history.onRestore(noteSurplus);
  history.on(StatefulSets, namespace, noteSurplus);
  history.on(ShuffleServices, namespace, ({ object: service, after }) => {
    noteDrains(service);
    if (!after) count('shuffle services torn down');
  });
  history.on(ConfigMaps, namespace, (change) => {
    const { uid, name } = change.object.metadata;
    if (beginsDeletion(change) && name === CONF && !deletedByOthers.has(uid))
      violated('the operator deletes only its own objects', "the user's ConfigMap was deleted");
    noteUsability();
  });
  history.on(Pods, namespace, (change) => {
    const { object: pod, before } = change;
    if (!before || pod.status?.phase === 'Failed') noteSurplus();
    if (!isServer(pod) || !beginsDeletion(change)) return;
    checkReplacement(pod);
    const { name, uid, annotations } = pod.metadata;
    const harm = annotations?.['muster/force-delete'] ? undefined : uniffle.harmIfStopped(pod);
    if (harm && overdue.has(uid)) count('servers removed at their drain deadline');
    else if (harm) violated('no shuffle server is deleted undrained', `${name} (${uid}) ${harm}`);
    else if (drained.has(uid)) count(`servers drained${uniffle.hasServed(pod) ? ' of data' : ' idle'}`);
    else if (!deletedByOthers.has(uid) && !surplus.has(uid))
      violated('a deletion is recorded first', `nothing stored calls for the deletion of ${name} (${uid})`);
  });
}
