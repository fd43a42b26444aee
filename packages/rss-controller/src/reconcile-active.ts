import { isDeepStrictEqual } from 'node:util';
import {
  combine,
  earliest,
  normal,
  type Plan,
  recordPatch,
  type Report,
  waiting,
} from '@muster/controller-runtime';
import {
  MAX_SERVERS,
  maxDrainingOf,
  type PendingChange,
  shuffleRecord,
  type ShuffleStatus,
  type Upgrade,
  type UpgradeStatus,
} from '@muster/crd-schema';
import { confToRecord } from './conf/recorded-conf.ts';
import { counters } from './counters.ts';
import { type DrainPlan, type DrainPolicy, planDrains } from './drain/plan-drains.ts';
import { exclusionsOf } from './drain/replace.ts';
import { drainRequestsOf } from './drain/requests.ts';
import { asRecorded, type DrainSummary } from './drain/statuses.ts';
import {
  type ConfigMapOptions,
  type Problem,
  reconcileConfigMap,
  reconcileStatefulSet,
  reconcileSupportingObjects,
} from './objects/index.ts';
import { combineObjectPlans } from './objects/object-plan.ts';
import { pendingChangeOf } from './pending-change.ts';
import { explainUnready, type Readiness } from './readiness.ts';
import { neverCreated, type ReconcileContext } from './reconcile-context.ts';
import { retryRefusedPods } from './retry-pods.ts';
import { ordinalOf } from './server-source.ts';
import { shuffleServices } from './shuffle-service-source.ts';
import { planStatus } from './status.ts';
import { isInheritedUpgrade, type Sync, syncOf } from './sync.ts';
import { awaitUpgrade, upgradeStatusOf, withNewestRevision } from './upgrade.ts';

/**
 * Plans for a RemoteShuffleService that is not being deleted. `syncBlockers` are the errors in its spec that forbid a
 * sync.
 */
export function reconcileActive(
  context: ReconcileContext,
  syncBlockers: readonly Problem[],
): Plan<ShuffleStatus> {
  const { service, shuffle, record, set, observed } = context;
  const sync = syncOf(context, syncBlockers.length === 0);
  const statefulSet = statefulSetStateOf(context, sync);
  const { replicas } = statefulSet;
  const { isConfigured } = reconcileConfigMap(shuffle, observed, configMapOptionsOf(context, sync));
  const conf = confToRecord(context, isConfigured);
  const drains = planDrains(context, {
    ...drainPolicyOf(context, sync.upgrade, statefulSet, isConfigured),
    conf,
  });
  const { upgrade, upgradeStatus, waits, reports } = upgradeProgress(context, sync, statefulSet, drains);
  // A StatefulSet that is being repaired, or whose status is stale, says nothing about what has reached the servers.
  const pendingChange =
    statefulSet.isCurrent || sync.isApplying
      ? pendingChangeOf(context, sync, conf)
      : (record.pendingChange as PendingChange | undefined);
  const onDelete = drains.needsNewest || upgrade?.type === 'FullUpgrade';
  const forDrains = { excluded: drains.excluded, notReading: drains.notReading, onDelete };
  const children = planChildren(context, sync, forDrains);
  const unready: Readiness = isConfigured
    ? explainUnready(context, children.coordinators, replicas)
    : {
        waits:
          children.problems.length > 0
            ? []
            : [`the operator's label and settings to be stored in ConfigMap ${shuffle.spec.configMapName}`],
      };
  const problems = [...(shuffle.spec.shuffleServer.sync ? syncBlockers : []), ...children.problems];

  const next = {
    ...record,
    drains: drains.drains,
    upgrade: upgrade && { ...upgrade, postponements: drains.postponements },
    synced: sync.synced,
    conf,
    pendingChange,
  };
  const recorded = recordPatch(shuffleRecord, service.recollection, next, [
    ...sync.reports,
    ...drains.reports,
    ...reports,
  ]);
  const problemEvents = problems.map(({ reason, message }) => waiting(reason, message));
  const retries = retryRefusedPods(context, {
    isServerRefused: unready.isServerRefused === true,
    isDraining: drains.drains.length > 0,
    planned: children.actions,
  });
  const work = combine(recorded, { events: problemEvents }, children, drains, unready, retries);
  const statusWith = (isUpgrading: boolean, summary: DrainSummary) =>
    planStatus(context, {
      phase: neverCreated(context) ? 'Pending' : isUpgrading ? 'Upgrading' : 'Running',
      events: work.events,
      waits: [...waits, ...unready.waits],
      coordinators: children.coordinators,
      replicas,
      drains: summary,
      upgrade: isUpgrading ? upgradeStatus : undefined,
      pendingChange,
    });
  const planned = statusWith(upgrade !== undefined, drains);

  // While the record is refused, no drain or sync takes a step, but the children are still kept as the stored one says.
  const withoutRecord = (): Plan<ShuffleStatus>['withoutPatch'] => {
    const stored = {
      excluded: exclusionsOf(record.drains),
      notReading: drains.notReading,
      onDelete: set?.isOnDelete ?? false,
    };
    const { actions } = isDeepStrictEqual(stored, forDrains) ? children : planChildren(context, sync, stored);
    return {
      ...statusWith(record.upgrade !== undefined || isInheritedUpgrade(context), asRecorded(drains, context)),
      actions: sync.isApplying ? [] : [...actions, ...(retries.actions ?? [])],
    };
  };
  return {
    patch: recorded.patch ?? resetSync(sync, statefulSet.isUpToDate),
    ...planned,
    ...work,
    withoutPatch: recorded.patch ? withoutRecord() : { ...planned, actions: work.actions },
    withoutStatus: { actions: work.actions },
    polls: [...drains.polls, ...(unready.polls ?? [])],
    requeueAt: earliest(drains.requeueAt, retries.requeueAt),
  };
}

function configMapOptionsOf({ observed }: ReconcileContext, { wanted }: Sync): ConfigMapOptions {
  return { exists: (name) => observed.find(shuffleServices, name) !== undefined, synced: wanted };
}

function planChildren(
  context: ReconcileContext,
  sync: Sync,
  {
    excluded,
    notReading,
    onDelete,
  }: Pick<DrainPlan, 'excluded' | 'notReading'> & { readonly onDelete: boolean },
) {
  const { shuffle, record, observed } = context;
  const { wanted } = sync;
  const supporting = reconcileSupportingObjects(shuffle, observed, {
    ...configMapOptionsOf(context, sync),
    excluded,
    notReading,
  });
  const { isConfigured, coordinators } = supporting;
  const servers =
    isConfigured && wanted.replicas <= MAX_SERVERS
      ? reconcileStatefulSet(shuffle, observed, { wanted, onDelete })
      : {};
  const plan = combineObjectPlans(supporting, servers);
  // Each drain sets the exclude file and the update strategy back as they were, which is no sign that someone undid them.
  const actions = plan.actions.map((action) =>
    action.verb === 'patch' ? { ...action, intent: [record.revision, action.intent ?? action.body] } : action,
  );
  return { ...plan, actions, coordinators };
}

/** How the StatefulSet compares with the wanted one. */
interface StatefulSetState {
  readonly replicas: number;
  readonly isUpToDate: boolean;
  /**
   * Whether the revisions in its status can be trusted: it is up to date, and its controller has seen our last write.
   */
  readonly isCurrent: boolean;
}

function statefulSetStateOf(
  { shuffle, set, observed }: ReconcileContext,
  { wanted, isApplying }: Sync,
): StatefulSetState {
  if (!set) return { replicas: wanted.replicas, isUpToDate: false, isCurrent: false };
  const { isUpToDate } = reconcileStatefulSet(shuffle, observed, { wanted, onDelete: set.isOnDelete });
  const isAutoscaled = shuffle.spec.shuffleServer.autoscaler?.enable || wanted.isAutoscaled;
  return {
    replicas: isAutoscaled ? set.replicas : wanted.replicas,
    isUpToDate,
    isCurrent: isUpToDate && !isApplying && set.status.observedGeneration >= set.generation,
  };
}

function drainPolicyOf(
  context: ReconcileContext,
  upgrade: Upgrade | undefined,
  statefulSet: StatefulSetState,
  isConfigured: boolean,
): Omit<DrainPolicy, 'conf'> {
  const { shuffle, set } = context;
  // A shuffle server is surplus only if it is beyond both the wanted replicas and the StatefulSet's present ones.
  const replicas = Math.max(statefulSet.replicas, set?.replicas ?? 0);
  const hasOneRevision = set?.status.currentRevision === set?.status.updateRevision;
  return {
    requests: drainRequestsOf(context, replicas, {
      upgrade,
      areRevisionsCurrent: statefulSet.isCurrent,
      isConfigured,
    }),
    maxDraining: set ? maxDrainingOf(shuffle.policy, Math.min(replicas, fleetSize(context))) : 0,
    isReplaced: (pod) => ordinalOf(pod) < replicas,
    wouldGetTemplate: (toNewest) => statefulSet.isCurrent && (hasOneRevision || set?.isOnDelete === toNewest),
  };
}

/** The shuffle servers that are ready, or would be but for a drain. Those that have yet to start add no capacity. */
function fleetSize({ servers, record }: ReconcileContext): number {
  const ready = [...servers.values()].filter(({ isReady }) => isReady).map(({ metadata }) => metadata.name);
  return new Set([...ready, ...record.drains.map(({ pod }) => pod)]).size;
}

/** The upgrade to keep in the record, which is none once it has finished, with what it waits for and what to report. */
function upgradeProgress(
  context: ReconcileContext,
  { upgrade, isApplying }: Sync,
  { isCurrent, replicas }: StatefulSetState,
  drains: DrainPlan,
): { upgrade?: Upgrade; upgradeStatus?: UpgradeStatus | undefined; waits: string[]; reports: Report[] } {
  if (!upgrade) return { waits: [], reports: [] };
  const awaited = isCurrent
    ? awaitUpgrade(upgrade, context, drains.drains, replicas)
    : 'the StatefulSet to take the spec';
  // While a drain runs, the status already says what that drain waits for.
  if (awaited) {
    const waits = drains.statuses.length > 0 ? [] : [awaited];
    if (!isCurrent)
      return { upgrade, upgradeStatus: isApplying ? undefined : context.status.upgrade, waits, reports: [] };
    const upgradeStatus = upgradeStatusOf(upgrade, context, drains.drains, replicas);
    return { upgrade: withNewestRevision(upgrade, context), upgradeStatus, waits, reports: [] };
  }

  const labels = { service_namespace: context.shuffle.namespace, strategy: upgrade.type };
  return {
    waits: [],
    reports: [
      normal('UpgradeFinished', `The ${upgrade.type} is finished`),
      { counter: counters.upgradesFinished, labels },
    ],
  };
}

/**
 * Resets `sync`. The caller stores the upgrade in the record first, and this waits for the StatefulSet to have the
 * template, so a crash in between cannot lose the request.
 */
function resetSync({ isApplying }: Sync, isUpToDate: boolean): Plan['patch'] {
  return isApplying && isUpToDate ? { value: { spec: { shuffleServer: { sync: false } } } } : undefined;
}
