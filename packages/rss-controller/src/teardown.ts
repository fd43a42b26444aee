import { combine, type Plan, recordPatch, waiting } from '@muster/controller-runtime';
import { SHUFFLE_FINALIZER, shuffleRecord, type ShuffleStatus } from '@muster/crd-schema';
import { isControlledBy, isTerminating } from '@muster/labels';
import { confToRecord } from './conf/recorded-conf.ts';
import type { DrainRequest } from './drain/machine.ts';
import { planDrains } from './drain/plan-drains.ts';
import { exclusionsOf } from './drain/replace.ts';
import { nonTerminating } from './drain/requests.ts';
import { asRecorded } from './drain/statuses.ts';
import { liveServerCount } from './live-server-count.ts';
import {
  deleteCoordinators,
  excludeFile,
  releaseConfigMap,
  scaleToZero,
  serverSetName,
  statefulSets,
  writeExcludeFile,
} from './objects/index.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import { planStatus, type StatusInput } from './status.ts';
import { isFailure } from './uniffle/http.ts';

const LIVE_SERVERS = 'living servers';
const OTHER_FINALIZERS_MS = 60_000;

/**
 * Plans for a RemoteShuffleService that is being deleted. It creates nothing: a missing child was deleted on purpose.
 */
export function tearDown(context: ReconcileContext): Plan<ShuffleStatus> {
  const { service, shuffle, record, servers, set, observed } = context;
  const live = isOrphaning(context) ? [] : nonTerminating(servers);
  const isStopped = isOrphaning(context) || !set || isTerminating(set) || set.replicas === 0;
  if (live.length === 0 && isStopped)
    return isOrphaning(context) ? removeFinalizer(context) : removeFinalizerIfNoServers(context);

  const conf = confToRecord(context, false);
  const drains = planDrains(context, {
    conf,
    // Drains start only once the StatefulSet is scaled to zero. Until then it would replace every pod that we delete.
    // Those that are under way go on, so that their shuffle servers are not offered to applications again.
    requests: live
      .filter(({ metadata }) => isStopped || record.drains.some(({ uid }) => uid === metadata.uid))
      .map((server): DrainRequest => ({ server, cause: 'Teardown', toNewest: false })),
    // The limit exists to leave enough shuffle servers for new work. In a teardown there is to be none.
    maxDraining: Infinity,
    isReplaced: () => false,
    wouldGetTemplate: () => true,
  });
  const { patch, events = [] } = recordPatch(
    shuffleRecord,
    service.recollection,
    { ...record, drains: drains.drains, conf, upgrade: undefined, pendingChange: undefined },
    drains.reports,
  );
  const waits = isStopped ? [] : ['the StatefulSet to be scaled to zero'];
  const stop = combine(
    scaleToZero(shuffle, observed),
    deleteCoordinators(shuffle, observed, excludeFile(shuffle, observed) && drains.notReading),
  );
  const work = combine({ events }, stop, writeExcludeFile(shuffle, observed, drains.excluded), drains);
  const planned = terminating(context, { waits, events: work.events, drains });
  return {
    patch,
    ...planned,
    ...work,
    withoutPatch: {
      ...(patch
        ? terminating(context, { waits, events: work.events, drains: asRecorded(drains, context) })
        : planned),
      actions: combine(stop, writeExcludeFile(shuffle, observed, exclusionsOf(record.drains))).actions,
    },
    withoutStatus: { actions: work.actions },
    polls: drains.polls,
    requeueAt: drains.requeueAt,
  };
}

function terminating(context: ReconcileContext, input: Pick<StatusInput, 'waits' | 'events' | 'drains'>) {
  return planStatus(context, { ...input, phase: 'Terminating', replicas: 0 });
}

/**
 * Whether the deletion used `--cascade=orphan`, which leaves the shuffle servers running. Kubernetes removes the
 * `orphan` finalizer once it has released the StatefulSet, so a StatefulSet that we no longer control counts too.
 */
function isOrphaning({ service, shuffle, observed }: ReconcileContext): boolean {
  const named = observed.find(statefulSets, serverSetName(shuffle));
  return service.finalizers.includes('orphan') || (named !== undefined && !isControlledBy(named, shuffle));
}

/**
 * Once the RemoteShuffleService is gone, the webhook no longer protects its shuffle servers. A stale cache may show
 * none although some exist, so the finalizer is removed only when the API server confirms that there are none.
 */
function removeFinalizerIfNoServers(context: ReconcileContext): Plan<ShuffleStatus> {
  const { service, shuffle, observed } = context;
  if (!service.finalizers.includes(SHUFFLE_FINALIZER)) return removeFinalizer(context);
  const target = { namespace: shuffle.namespace, name: shuffle.name };
  const polls = [
    {
      key: LIVE_SERVERS,
      probe: liveServerCount,
      target,
      everyMs: 1000,
      backOff: { waitingFor: LIVE_SERVERS },
    },
  ];
  const count = observed.pollResult(liveServerCount, LIVE_SERVERS)?.value;
  if (count === 0) return { ...removeFinalizer(context), polls };
  if (count === undefined) return { polls };
  const events = isFailure(count)
    ? [waiting('FailedListPods', `Could not list the shuffle servers' pods: ${count.failure}`)]
    : [];
  const waits = ['the API server to show that no shuffle server is left'];
  return { ...terminating(context, { waits, events }), events, polls };
}

function removeFinalizer(context: ReconcileContext): Plan<ShuffleStatus> {
  const { service, shuffle, observed } = context;
  const { actions = [] } = releaseConfigMap(shuffle, observed);
  // A label that names a deleted RemoteShuffleService does no harm, so a refusal to remove it holds nothing up.
  if (actions.length > 0 && observed.waits.length === 0) return { actions };
  const waits = [`the finalizers ${service.finalizers.join(', ')} to be removed`];
  const finalizers = service.finalizers.filter((each) => each !== SHUFFLE_FINALIZER);
  const planned = terminating(context, { waits });
  if (finalizers.length < service.finalizers.length)
    return { patch: { value: { metadata: { finalizers } } }, actions, withoutPatch: planned };
  // Only other controllers' finalizers are left. They are usually removed at once.
  const overdueAt = Date.parse(service.metadata.deletionTimestamp ?? '') + OTHER_FINALIZERS_MS;
  if (context.now < overdueAt) return { ...planned, requeueAt: overdueAt };
  const events = [
    waiting(
      'FinalizersRemain',
      `Other controllers have yet to remove the finalizers ${finalizers.join(', ')}`,
    ),
  ];
  return { ...terminating(context, { waits: [], events }), events };
}
