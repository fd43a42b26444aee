import { combine, earliest, type Plan, type Poll, type Report, timestamp } from '@muster/controller-runtime';
import { type JobStatus, MESSAGE_LENGTH, type TrainingRecord } from '@muster/crd-schema';
import { fromNow, type Interval, pastIntervals } from '../accounting/intervals.ts';
import { combinePolicyPlans, resetRecord } from '../apply-policies.ts';
import { deleteBatchJob } from '../batch-job/lifecycle.ts';
import { activeDeadlineOf } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import { barrierOf } from '../in-place/barrier.ts';
import { whyNotBeginInPlace } from '../in-place/fallback.ts';
import { planBarrier, type RestartPlan } from '../in-place/plan-barrier.ts';
import { ofCompleteGroups, podsOfAttempt } from '../pods/dependencies.ts';
import { deleteForRestart } from '../pods/plan-pods.ts';
import { withReplicaIndexes } from '../record/pending-deletions.ts';
import { changesRecovery, storeRecord } from '../record/store-record.ts';
import { delayAfter, delayedUntil } from '../recovery/delay.ts';
import { isRestartRequested, replicaStatesOf } from '../recovery/detect.ts';
import {
  isRestartingInPlace,
  lastIncident,
  withIncident,
  withLastIncident,
  withSecondaryFailures,
} from '../recovery/history.ts';
import { withNodeFailure } from '../recovery/node-failures.ts';
import type { StepOf } from '../state-machine.ts';
import { failureReports, inPlaceReports, restartMessage, restartReports } from '../status/reports.ts';
import { conditionsOf, statusWrite } from '../status/status.ts';

/**
 * Ends the attempt. One write to the record counts the failure, sets `restarting` and fixes the delay. The executor
 * stores it before it touches a pod, so a crash at any point neither loses the failure nor counts it twice.
 */
export function beginRestart(
  context: ReconcileContext,
  { failures, countsAsRetry, repeatsCompleteSteps }: StepOf<'BeginRestart'>,
): Plan<JobStatus> {
  const { job, now } = context;
  const [first] = failures;
  const replicas = replicaStatesOf(context);
  // Every other replica runs again, including those that had succeeded.
  const before = withReplicaIndexes(resetRecord(context, context.record, 'Restart'), {
    succeeded: repeatsCompleteSteps
      ? []
      : ofCompleteGroups(
          job,
          job.groups.filter(({ runsOnce }) => runsOnce),
          replicas,
        ),
    replacing: [],
    removing: [],
  });
  const action = countsAsRetry ? 'Restart' : 'RestartFree';
  const record = withStrategy(context, {
    ...withNodeFailure(withIncident(context, before, { failures, action, scope: 'job' })),
    // Someone who asks for a restart is waiting for it, so it has no delay.
    ...(first.reasons[0] === 'Requested' ? { notBefore: undefined } : delayAfter(before, now)),
    replacements: before.replacements + (countsAsRetry ? 1 : 0),
    served: job.policy.restartRequested,
    restarting: true,
  });
  const reports = [
    ...failureReports(context, failures),
    ...restartReports(context, lastIncident(record), [first.reasons[0]]),
    ...inPlaceReports(context, record),
  ];
  return planBetweenAttempts(context, record, reports, pastIntervals(context, replicas, failures));
}

/** Notes in the new incident whether a job that asks to restart in place does so. */
function withStrategy(context: ReconcileContext, record: TrainingRecord): TrainingRecord {
  if (context.job.policy.restartStrategy !== 'in-place') return record;
  const reason = whyNotBeginInPlace({ ...context, record });
  if (reason !== undefined) return withRecreation(record, reason);
  // The first delay passes while pods are deleted. With none to delete it would be most of the time that is lost.
  const notBefore = record.streak === 1 ? undefined : record.notBefore;
  return { ...withLastIncident(record, { keepsPods: true }), notBefore };
}

const withRecreation = (record: TrainingRecord, reason: string): TrainingRecord =>
  withLastIncident(record, { keepsPods: undefined, recreatedBecause: reason.slice(0, MESSAGE_LENGTH) });

/** Turns a restart in place into one that deletes every pod. It remains one incident. */
export function recreatePods(context: ReconcileContext, { reason }: StepOf<'RecreatePods'>): Plan<JobStatus> {
  const record = withRecreation(withLateFailures(context), reason);
  return planBetweenAttempts(context, record, inPlaceReports(context, record));
}

export function continueRestart(context: ReconcileContext): Plan<JobStatus> {
  return planBetweenAttempts(context, withLateFailures(context));
}

/**
 * Clears `restarting`. That write causes another reconcile, which finds the job Active, and creates the new pods or starts
 * the attempt in those at the barrier.
 */
export function endRestart(context: ReconcileContext): Plan<JobStatus> {
  const record = withLateFailures(context);
  const ended = {
    ...record,
    restarting: undefined,
    notBefore: isRestartRequested(context) ? undefined : record.notBefore,
    restartedAt: timestamp(context.now),
    served: context.job.policy.restartRequested,
  };
  return planBetweenAttempts(context, ended, inPlaceReports(context, ended));
}

/** A container that is stopped because we deleted its pod exits with one of these: cleanly, by SIGKILL or by SIGTERM. */
const EXIT_CODES_WHEN_STOPPED = [0, 137, 143];

/**
 * A rank often notices that its peer has gone only after the restart has begun, and then fails. That changes nothing
 * about the restart, but the incident lists it among the replicas that failed after the first.
 */
function withLateFailures({ job, record, pods, deletedPods }: ReconcileContext): TrainingRecord {
  const mainContainers = job.groups.map(({ mainContainer }) => mainContainer);
  const failed = [...pods.owned, ...deletedPods].filter(({ exits = [], crashes = [] }) =>
    [...exits, ...crashes].some(
      ({ container, code }) => mainContainers.includes(container) && !EXIT_CODES_WHEN_STOPPED.includes(code),
    ),
  );
  return withSecondaryFailures(
    record,
    failed.map(({ metadata }) => metadata.name),
  );
}

/** What is done to the pods, once `context.record` is stored. The Services and the PodGroup stay. */
function endOldAttempt(context: ReconcileContext): RestartPlan {
  const { record } = context;
  if (!record.restarting) return {};
  const ofPods = isRestartingInPlace(record)
    ? planBarrier(context)
    : { actions: deleteForRestart(context, podsOfAttempt(context)) };
  return { ...ofPods, actions: [...deleteBatchJob(context), ...(ofPods.actions ?? [])] };
}

/** The write that ends a restart in place may be refused. A poll that the plan left out would lose what it has read by then. */
function pollsUntilStored(context: ReconcileContext): Poll[] {
  return isRestartingInPlace(context.record) ? [barrierOf(context).poll] : [];
}

/** Stores `record`, reports Restarting, and ends what is left of the old attempt. */
function planBetweenAttempts(
  context: ReconcileContext,
  record: TrainingRecord,
  reports: readonly Report[] = [],
  past: readonly Interval[] = [],
): Plan<JobStatus> {
  const { policies, now } = context;
  const { patch, events = [] } = storeRecord(
    context,
    record,
    [...past, fromNow(context, 'recovering')],
    reports,
  );
  const fromPolicies = combinePolicyPlans(policies, (policy) => policy.whileRestarting?.(context));

  const message = restartMessage(context, lastIncident(record));
  let conditions = conditionsOf(context).without('Running');
  // If the last attempt never ran, the condition is still there with the message of the restart before this one.
  if (conditions.get('Restarting')?.message !== message) conditions = conditions.without('Restarting');
  const ofPods = endOldAttempt({ ...context, record });
  const children = combine({ events }, ofPods, fromPolicies);
  const status = statusWrite(context, {
    conditions: conditions.set('Restarting', message),
    counts: () => ({}),
  });
  return {
    patch,
    status,
    ...children,
    ...(patch &&
      !changesRecovery(context, record) && { withoutPatch: { status, actions: children.actions } }),
    // A restart is decided from the record alone.
    withoutStatus: { actions: children.actions },
    polls: [...(ofPods.polls ?? pollsUntilStored(context)), ...(fromPolicies.polls ?? [])],
    requeueAt: earliest(
      delayedUntil(record, now),
      activeDeadlineOf(context),
      ofPods.requeueAt,
      fromPolicies.requeueAt,
    ),
  };
}
