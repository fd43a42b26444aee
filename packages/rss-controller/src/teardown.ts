import { combine, type Plan, recordPatch } from '@muster/controller-runtime';
import { SHUFFLE_FINALIZER, shuffleRecord, type ShuffleStatus } from '@muster/crd-schema';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { DrainRequest } from './drain/machine.ts';
import { planDrains } from './drain/plan-drains.ts';
import { nonTerminating } from './drain/requests.ts';
import { liveServerCount } from './live-server-count.ts';
import {
  releaseConfigMap,
  scaleToZero,
  serverSetName,
  statefulSets,
  writeExcludeFile,
} from './objects/index.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import { planStatus } from './status.ts';

const LIVE_SERVERS = 'living servers';

/**
 * Plans for a RemoteShuffleService that is being deleted. It creates nothing: a missing child was deleted on purpose.
 */
export function tearDown(context: ReconcileContext): Plan<ShuffleStatus> {
  const { service, shuffle, record, servers, set, observed } = context;
  const live = isOrphaning(context) ? [] : nonTerminating(servers);
  const isStopped = isOrphaning(context) || !set || isTerminating(set) || set.replicas === 0;
  if (live.length === 0 && isStopped)
    return isOrphaning(context) ? removeFinalizer(context) : removeFinalizerIfNoServers(context);

  const drains = planDrains(context, {
    // Drains start only once the StatefulSet is scaled to zero. Until then it would replace every pod that we delete.
    requests:
      isStopped || record.drains.length > 0
        ? live.map((server): DrainRequest => ({ server, cause: 'Teardown', toNewest: false }))
        : [],
    // The limit exists to leave enough shuffle servers for new work. In a teardown there is to be none.
    maxDraining: Infinity,
    isReplaced: () => false,
    wouldGetTemplate: () => true,
  });
  const { patch, events = [] } = recordPatch(
    shuffleRecord,
    service.recollection,
    { ...record, drains: drains.drains, upgrade: undefined },
    drains.reports,
  );
  const waits = isStopped ? [] : ['the StatefulSet to be scaled to zero'];
  return {
    patch,
    ...planStatus(context, { phase: 'Terminating', problems: [], waits, replicas: 0, drains }),
    ...combine(
      { events },
      scaleToZero(shuffle, observed),
      writeExcludeFile(shuffle, observed, drains.excluded),
      { actions: drains.actions },
    ),
    polls: drains.polls,
  };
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
  const polls = [{ key: LIVE_SERVERS, probe: liveServerCount, target, everyMs: 1000 }];
  return observed.pollResult(liveServerCount, LIVE_SERVERS)?.value === 0
    ? { ...removeFinalizer(context), polls }
    : { polls };
}

function removeFinalizer({ service, shuffle, observed }: ReconcileContext): Plan<ShuffleStatus> {
  const release = releaseConfigMap(shuffle, observed);
  if (release.actions?.length) return release;
  const finalizers = service.finalizers.filter((each) => each !== SHUFFLE_FINALIZER);
  return finalizers.length < service.finalizers.length
    ? { patch: { value: { metadata: { finalizers } } } }
    : {};
}
