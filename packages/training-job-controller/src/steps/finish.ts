import { type Action, normal, type Plan, type Report, timestamp, warning } from '@muster/controller-runtime';
import { type JobStatus, type TrainingRecord } from '@muster/crd-schema';
import { pastIntervals } from '../accounting/intervals.ts';
import { countInterval } from '../accounting/time-counters.ts';
import { exceededDeadline } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import type { Group } from '../job.ts';
import { countTransition } from '../metrics.ts';
import { hasEnded } from '../pods/cached-pod.ts';
import { deletePods, stopRemainingPods } from '../pods/plan-pods.ts';
import { exitEvents } from '../pods/pod-events.ts';
import { type StoredRecord, storeRecord } from '../record/store-record.ts';
import { isBackoffLimit } from '../recovery/backoff-limit.ts';
import { describeIncident, lastIncident, withIncident } from '../recovery/history.ts';
import { withoutDisprovedBlame } from '../recovery/node-failures.ts';
import { failuresOf, type StepOf } from '../state-machine.ts';
import type { Conditions } from '../status/conditions.ts';
import { countsOf } from '../status/counts.ts';
import { failedPods, failureReports, newlySucceeded } from '../status/reports.ts';
import { conditionsOf, type Counts, statusWrite, title, withFullStop } from '../status/status.ts';
import { PODS_STOPPED } from './tear-down.ts';

type FinalStep = StepOf<'Succeed' | 'Fail'>;

/** Stores how the job ended. Its pods are cleaned up by later reconciles, once the outcome is stored. */
export function finish(context: ReconcileContext, step: FinalStep): Plan<JobStatus> {
  const { job, framework, status, batch } = context;
  const succeeded = step.kind === 'Succeed';
  const type = succeeded ? 'Succeeded' : 'Failed';
  const record = succeeded ? context.record : withFinalIncident(context, step);
  const { patch, account } = storeFinalRecord(context, step, record);
  const message = withFullStop(
    `${title(job)} ${succeeded ? 'succeeded' : `failed because ${causeOf(record, step.limit)}`}`,
  );
  const reason =
    (succeeded ? undefined : (lastIncident(record)?.failedReason ?? failedReasonOf(context, step))) ??
    job.kind + type;
  const reports = [
    ...finalReports(context, step, reason, message),
    ...countInterval(framework.kind, job.namespace, account, context.now),
  ];
  const now = timestamp(context.now);
  const finalStatus = (text: string) =>
    statusWrite(
      context,
      {
        conditions: haltedConditions(context, step).setWithReason(type, text, 'True', reason),
        counts: (replicaType) => finalCounts(context, step, replicaType),
        startTime: status.startTime ?? now,
        completionTime: batch?.job?.completionTime ?? now,
      },
      reports,
    );
  const final = finalStatus(message);
  const isPastDeadline = !succeeded && exceededDeadline(context) !== undefined;
  const stops = endUnfinishedPods({ ...context, record }, isPastDeadline);
  return {
    ...(patch && { patch }),
    status: final,
    // The final message has the cause too, so a job ends although its record cannot be written.
    withoutPatch: {
      status: lastIncident(record)?.stopsPods ? finalStatus(message + PODS_STOPPED) : final,
      actions: isPastDeadline ? stops : [],
    },
    withoutStatus: { actions: stops },
  };
}

function failedReasonOf(context: ReconcileContext, { replicas, limit }: StepOf<'Fail'>): string | undefined {
  const kindOfLimit =
    limit === exceededDeadline(context) ? 'Deadline' : isBackoffLimit(limit) ? 'BackoffLimit' : 'Other';
  return context.framework.failedReason?.({
    replicas,
    batch: context.batch,
    exceeded: limit ? kindOfLimit : undefined,
  });
}

/** The groups whose pods have failed the job. There are none if it has succeeded, or has reached a limit. */
function failedGroupsOf(step: FinalStep): Group[] {
  return step.kind === 'Succeed' || step.limit
    ? []
    : step.failures.flatMap(({ replica }) => replica?.group ?? []);
}

function haltedConditions(context: ReconcileContext, step: FinalStep): Conditions {
  const { alwaysHasRunningEntry, endsWithRunningEntry } = context.framework.upstreamCompat ?? {};
  const conditions = conditionsOf(context);
  const endsByPods = step.kind === 'Succeed' || failedGroupsOf(step).length > 0;
  const needsEntry =
    !conditions.get('Running') && (alwaysHasRunningEntry || (endsWithRunningEntry && endsByPods));
  return (needsEntry ? conditions.set('Running', `${title(context.job)} is running.`) : conditions).halted();
}

/** As with Kubeflow's training operator, replicas that still run when the job succeeds are counted as succeeded. */
function finalCounts(context: ReconcileContext, step: FinalStep, type: string): Counts {
  const { active, ...ended } = countsOf(context, step.replicas, type);
  return step.kind === 'Succeed' && !context.framework.upstreamCompat?.countsRunningPods
    ? { ...ended, succeeded: ended.succeeded + active }
    : { ...ended, active };
}

function finalReports(context: ReconcileContext, step: FinalStep, reason: string, message: string): Report[] {
  const { job, framework } = context;
  const { warnsOfFailed, warnsOfFailure } = framework.upstreamCompat ?? {};
  const { newlyTolerated, notTolerated } = failedPods(context, step.replicas);
  const onlyWarns = step.kind === 'Fail' && warnsOfFailure;
  const needsWarning =
    onlyWarns ||
    failedGroupsOf(step).some((group) => group.restartPolicy === 'ExitCode' || group.type === warnsOfFailed);
  return [
    ...exitEvents(newlySucceeded(context, step.replicas)),
    ...failureReports(context, [...newlyTolerated, ...notTolerated]),
    ...(needsWarning ? [warning(reason, message)] : []),
    ...(onlyWarns ? [] : [normal(reason, message)]),
    ...countTransition(step.kind === 'Succeed' ? 'successful' : 'failed', framework, job.namespace),
  ];
}

/** A job that another operator has run up to its end gets no account, unless its record is written anyway. */
function storeFinalRecord(context: ReconcileContext, step: FinalStep, record: TrainingRecord): StoredRecord {
  const stored = storeRecord(context, record, pastIntervals(context, step.replicas, failuresOf(step)));
  const isWritten = record.time || record !== context.record || context.defaults.needStoring;
  return isWritten ? stored : { account: stored.account };
}

/** While the status is refused, a failed job's pods may go only if every later reconcile is sure to fail the job too. */
function endUnfinishedPods(context: ReconcileContext, isPastDeadline: boolean): Action[] {
  const { job, record, pods, writeLimit } = context;
  const last = lastIncident(record);
  if (!isPastDeadline && last?.action !== 'Fail') return [];
  if (job.runPolicy.cleanPodPolicy !== 'All' && job.runPolicy.cleanPodPolicy !== 'Running')
    return last?.stopsPods ? stopRemainingPods(context) : [];
  return deletePods(
    pods.owned.filter(({ phase }) => !hasEnded(phase)),
    writeLimit,
  );
}

/** The cause goes into the record, because clean-up may delete the pods that show it. */
function withFinalIncident(
  context: ReconcileContext,
  { failures, limit, reason, isByPolicy }: StepOf<'Fail'>,
): TrainingRecord {
  const { job, record } = context;
  const [first, ...secondary] = failures;
  if (!first) return record;
  const scope = job.policy.restartScope;
  return withoutDisprovedBlame(
    withIncident(context, record, {
      failures: [first, ...secondary],
      action: 'Fail',
      scope,
      limit,
      failedReason: reason,
      stopsPods: isByPolicy || undefined,
    }),
  );
}

function causeOf(record: TrainingRecord, limit: string | undefined): string {
  const last = lastIncident(record);
  return [...(limit ? [limit] : []), ...(last?.action === 'Fail' ? [describeIncident(last)] : [])].join(': ');
}

export function reject(context: ReconcileContext, { problems }: StepOf<'Reject'>): Plan<JobStatus> {
  const { job, framework } = context;
  const message = `${title(job)} is invalid: ${problems}`;
  const conditions = conditionsOf(context).halted().set('Failed', message, 'True', 'FailedValidation');
  const status = statusWrite(
    context,
    { conditions, counts: () => ({}), completionTime: timestamp(context.now) },
    [
      warning(framework.upstreamCompat?.invalidReason ?? `${job.kind}FailedValidation`, message),
      ...countTransition('failed', framework, job.namespace),
    ],
  );
  // The record is of use to such a job only if it holds a default, such as a time to live.
  if (!context.defaults.needStoring) return { status };
  return { patch: storeRecord(context, context.record, []).patch, status, withoutPatch: { status } };
}
