import { type Action, normal, type Plan, type Report, timestamp, warning } from '@muster/controller-runtime';
import { type JobStatus, type TrainingRecord } from '@muster/crd-schema';
import { pastIntervals } from '../accounting/intervals.ts';
import { countInterval } from '../accounting/time-counters.ts';
import { exceededDeadline } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import { counters, countJob } from '../metrics.ts';
import { hasEnded } from '../pods/cached-pod.ts';
import { deletePods, stopRemainingPods } from '../pods/plan-pods.ts';
import { exitEvents } from '../pods/pod-events.ts';
import { type StoredRecord, storeRecord } from '../record/store-record.ts';
import { describeIncident, lastIncident, withIncident } from '../recovery/history.ts';
import { withoutDisprovedBlame } from '../recovery/node-failures.ts';
import { failuresOf, type StepOf } from '../state-machine.ts';
import { failedPods, failureReports, newlySucceeded } from '../status/reports.ts';
import { conditionsOf, type Counts, statusWrite, title } from '../status/status.ts';
import { PODS_STOPPED } from './tear-down.ts';

/** Stores how the job ended. Its pods are cleaned up by later reconciles, once the outcome is stored. */
export function finish(context: ReconcileContext, step: StepOf<'Succeed' | 'Fail'>): Plan<JobStatus> {
  const { job, framework, status } = context;
  const { upstreamCompat = {} } = framework;
  const { replicas } = step;
  const succeeded = step.kind === 'Succeed';
  const type = succeeded ? 'Succeeded' : 'Failed';
  const record = succeeded ? context.record : withFinalIncident(context, step);
  const { patch, account } = storeFinalRecord(context, step, record);
  const message = `${title(job)} ${succeeded ? 'succeeded' : `failed because ${causeOf(record, step.limit)}`}.`;
  const failedGroups =
    succeeded || step.limit ? [] : step.failures.flatMap(({ replica }) => replica?.group ?? []);

  let conditions = conditionsOf(context);
  if (
    upstreamCompat.endsWithRunningEntry &&
    (succeeded || failedGroups.length > 0) &&
    !conditions.get('Running')
  )
    conditions = conditions.set('Running', `${title(job)} is running.`);
  // As with Kubeflow's operator, replicas that still run when the job succeeds are counted as succeeded.
  const counts = (replicaType: string): Counts => {
    const { active, ...ended } = replicas.counts(replicaType);
    return succeeded ? { ...ended, succeeded: ended.succeeded + active } : { ...ended, active };
  };

  const { newlyTolerated, notTolerated } = failedPods(context, replicas);
  const needsWarning = failedGroups.some(
    (group) => group.restartPolicy === 'ExitCode' || group.type === upstreamCompat.warnsOfFailed,
  );
  const reports: Report[] = [
    ...exitEvents(newlySucceeded(context, replicas)),
    ...failureReports(context, [...newlyTolerated, ...notTolerated]),
    ...(needsWarning ? [warning(`${job.kind}Failed`, message)] : []),
    normal(job.kind + type, message),
    countJob(succeeded ? counters.successful : counters.failed, framework.kind, job.namespace),
    ...countInterval(framework.kind, job.namespace, account, context.now),
  ];
  const now = timestamp(context.now);
  const times = { startTime: status.startTime ?? now, completionTime: now };
  const finalStatus = (text: string) =>
    statusWrite(context, { conditions: conditions.halted().set(type, text), counts, ...times }, reports);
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

/** A job that another operator has run up to its end gets no account, unless its record is written anyway. */
function storeFinalRecord(
  context: ReconcileContext,
  step: StepOf<'Succeed' | 'Fail'>,
  record: TrainingRecord,
): StoredRecord {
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
  { failures, limit, isByPolicy }: StepOf<'Fail'>,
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
      warning(`${job.kind}FailedValidation`, message),
      countJob(counters.failed, framework.kind, job.namespace),
    ],
  );
  // The record is of use to such a job only if it holds a default, such as a time to live.
  if (!context.defaults.needStoring) return { status };
  return { patch: storeRecord(context, context.record, []).patch, status, withoutPatch: { status } };
}
