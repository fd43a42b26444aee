import {
  type Action,
  adopt,
  combine,
  earliest,
  normal,
  type Plan,
  release,
  type Report,
  type StatusWrite,
  timestamp,
  waitsOf,
} from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { activeIntervals, fromNow } from '../accounting/intervals.ts';
import { combinePolicyPlans } from '../apply-policies.ts';
import { reconcileBatchJob } from '../batch-job/lifecycle.ts';
import { reconcileChildResources } from '../child-resources/reconcile.ts';
import { activeDeadlineOf } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import { isQueuedWithPods, occupiesNode, updateClocks } from '../gang/queue-time.ts';
import { gangWaits } from '../gang/waits.ts';
import { planWrappers } from '../in-place/while-active.ts';
import { longPendingPods } from '../pods/long-pending.ts';
import { type CachedPod, isAtBarrier } from '../pods/cached-pod.ts';
import { createMissingPods, deletePods, podsToStop, stopPods } from '../pods/plan-pods.ts';
import { podProblemEvents } from '../pods/pod-events.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import { startWaits } from '../pods/start-waits.ts';
import { changesRecovery } from '../record/store-record.ts';
import { type RecordUpdate, updateRecord } from '../record/update-record.ts';
import { delayedUntil } from '../recovery/delay.ts';
import { isRestartRequested } from '../recovery/detect.ts';
import { lastIncident } from '../recovery/history.ts';
import { reconcileServices } from '../services/services.ts';
import type { StepOf } from '../state-machine.ts';
import { countsOf } from '../status/counts.ts';
import { failedPods, failureReports, restartMessage, timeToRunning } from '../status/reports.ts';
import { conditionsOf, statusWrite, title } from '../status/status.ts';

/** Brings an Active job's record, status and children into line with its spec and its pods. */
export function run(
  context: ReconcileContext,
  { replicas, decisions, hasSucceeded }: StepOf<'Run'>,
): Plan<JobStatus> {
  const { job, pods, policies, writeLimit, now } = context;
  const surplus = job.isBuildable ? pods.surplus : [];
  const scaledDown = surplus.filter((pod) => !isTerminating(pod)).slice(0, writeLimit);
  const childResources = job.isBuildable ? reconcileChildResources(context, replicas) : undefined;
  const awaitsAdmission = childResources?.holds === 'start' && !occupiesNode(replicas);
  const isQueued = awaitsAdmission || isQueuedWithPods(context, replicas);
  const clocks = updateClocks(context, isQueued);
  const failures = decisions.map(({ failure }) => failure);
  const update = updateRecord(
    { ...context, record: clocks.record },
    replicas,
    decisions,
    [...surplus.filter(isTerminating), ...scaledDown],
    isQueued ? [fromNow(context, 'queued')] : activeIntervals(context, replicas, failures),
  );
  const status = activeStatus(context, replicas, update, awaitsAdmission ? undefined : clocks.startedAt);

  // Timers must follow what this plan stores, since the job may be starting in this very reconcile.
  const updated = { ...context, record: update.record, startedAt: clocks.startedAt };
  const fromGang = gangWaits(updated, replicas);
  const fromPolicies = combinePolicyPlans(policies, (policy) => policy.whileActive?.(updated, replicas));
  const fromWrappers = planWrappers(updated, replicas);
  const delayEndsAt = delayedUntil(update.record, now);

  const toDelete = [...update.toReplace, ...replicas.inState('replacing', 'removing')].flatMap(
    ({ pod, isPresent }) => (pod && isPresent ? [pod] : []),
  );
  const uidsToDelete = new Set(toDelete.map(({ metadata }) => metadata.uid));
  const toStop = podsToStop(context).filter(({ pod }) => !uidsToDelete.has(pod.metadata.uid));
  const mayCreatePods =
    !hasSucceeded && !awaitsOtherPods(context, [...toDelete, ...surplus]) && delayEndsAt === undefined;

  const claims = combine(
    { actions: pods.release.slice(0, writeLimit).map((pod) => release(Pods, pod, job)) },
    { actions: pods.adopt.slice(0, writeLimit).map((pod) => adopt(Pods, pod, job)) },
  );
  const removals = combine(
    { actions: stopPods(toStop, writeLimit) },
    { actions: deletePods([...scaledDown, ...toDelete], 2 * writeLimit) },
    { actions: deletePods(pods.duplicates, writeLimit, 'a duplicate') },
    { actions: reconcileBatchJob(context, toDelete) },
    fromPolicies,
    fromGang,
  );
  const additions = combine(
    childResources ?? {},
    ...(childResources && !childResources.holds
      ? [mayCreatePods ? createMissingPods(context, replicas) : {}, reconcileServices(context)]
      : []),
  );
  const events = [...(update.events ?? []), ...podProblemEvents(context, replicas)];
  const known = combine({ events }, fromWrappers, claims, removals, additions);
  const pending = waitsOf(known, context.observed).length > 0 ? {} : longWaits(context, replicas);
  const children = combine(known, pending);
  // The record keeps what would be lost with a pod, so the removals need it. New pods need it only if they would
  // otherwise be restarted for a request that is older than they are.
  const ignoresRestartRequest = isRestartRequested(context) && pods.owned.length === 0;
  const needNoRecord = [
    ...fromWrappers.actions,
    ...claims.actions,
    ...(ignoresRestartRequest ? [] : additions.actions),
  ];
  return {
    patch: update.patch,
    status,
    ...children,
    withoutPatch: whileRecordIsRefused(context, update, { status, actions: children.actions }, needNoRecord),
    // Deadlines count from the start time, so no pod may run before that is stored.
    withoutStatus: { actions: context.startedAt === undefined ? [] : children.actions },
    polls: [...(fromPolicies.polls ?? []), ...fromWrappers.polls],
    requeueAt: earliest(
      activeDeadlineOf(updated),
      delayEndsAt,
      fromPolicies.requeueAt,
      fromGang.requeueAt,
      pending.requeueAt,
    ),
  };
}

/**
 * A job that restarts as a whole must never run old and new pods together. Any pod that is on its way out may be an old
 * one, left by a suspension or an earlier attempt, so no pod is created until those are gone. Nor is one created while
 * another waits at the barrier, since a launcher would find no server in such a worker.
 */
function awaitsOtherPods({ job, pods }: ReconcileContext, leaving: readonly CachedPod[]): boolean {
  return job.policy.restartScope === 'job' && (leaving.length > 0 || pods.owned.some(isAtBarrier));
}

/** Pods also stay pending, or uncreated, while they wait for a peer. So any other wait explains more than these do. */
function longWaits(context: ReconcileContext, replicas: ReplicaStates): Pick<Plan, 'events' | 'requeueAt'> {
  const pending = longPendingPods(replicas, context.now);
  if (pending.events) return pending;
  const { events, requeueAt } = startWaits(context, replicas);
  return { events, requeueAt: earliest(pending.requeueAt, requeueAt) };
}

function whileRecordIsRefused(
  context: ReconcileContext,
  { patch, record }: RecordUpdate,
  whole: Pick<Plan<JobStatus>, 'status' | 'actions'>,
  needNoRecord: readonly Action[],
): Plan<JobStatus>['withoutPatch'] {
  // A job that had a start time and no stored defaults would be taken for one that another operator started.
  if (context.defaults.needStoring)
    return { status: statusWrite(context, { conditions: conditionsOf(context), counts: () => ({}) }) };
  return patch && changesRecovery(context, record) ? { ...whole, actions: needNoRecord } : whole;
}

/** Writes nothing. The polls are repeated because the runtime stops any poll that a plan leaves out. */
export function awaitRootCause(
  context: ReconcileContext,
  { replicas, until }: StepOf<'AwaitRootCause'>,
): Plan<JobStatus> {
  const { events = [], polls } = combinePolicyPlans(context.policies, (policy) =>
    policy.whileActive?.(context, replicas),
  );
  return { events: [...podProblemEvents(context, replicas), ...events], polls, requeueAt: until };
}

/** `startedAt` is absent while the job waits in a gang scheduler's queue. */
function activeStatus(
  context: ReconcileContext,
  replicas: ReplicaStates,
  { record, toReplace }: RecordUpdate,
  startedAt: number | undefined,
): StatusWrite<JobStatus> {
  const { job, framework, status } = context;
  const now = timestamp(context.now);
  const reports: Report[] = [
    ...failureReports(context, failedPods(context, replicas).newlyTolerated),
    ...timeToRunning(context, replicas),
  ];

  let conditions = conditionsOf(context);
  const isReplacing =
    toReplace.length + replicas.inState('replacing').length > 0 || delayedUntil(record, context.now);
  if (isReplacing && !framework.upstreamCompat?.staysRunning) {
    conditions = conditions
      .without('Running')
      .set('Restarting', restartMessage(context, lastIncident(record)));
  } else if (isRunning(context, replicas)) {
    const message = `${title(job)} is running.`;
    if (framework.upstreamCompat?.announcesRunning && !conditions.isTrue('Running'))
      reports.push(normal(`${job.kind}Running`, message));
    conditions = conditions.without('Restarting').set('Running', message);
  }

  const times =
    startedAt === undefined
      ? { lastReconcileTime: status.lastReconcileTime ?? now }
      : { startTime: startedAt === context.startedAt ? status.startTime : timestamp(startedAt) };
  return statusWrite(
    context,
    { conditions, counts: (type) => countsOf(context, replicas, type), ...times },
    reports,
  );
}

/** A job runs while a lead replica does. Once those have all succeeded, it runs while it waits for any other replica. */
function isRunning({ job, framework }: ReconcileContext, replicas: ReplicaStates): boolean {
  if (framework.isRunning) return framework.isRunning(job, replicas);
  const lead = framework.lead(job);
  const { active, succeeded } = replicas.counts(lead);
  return (
    active > 0 || (succeeded > 0 && succeeded === job.count(lead) && replicas.inState('running').length > 0)
  );
}
