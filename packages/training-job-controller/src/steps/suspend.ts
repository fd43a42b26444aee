import { combine, normal, type Plan, recordPatch, timestamp } from '@muster/controller-runtime';
import { type JobStatus, trainingRecord, type TrainingRecord } from '@muster/crd-schema';
import { fromNow } from '../accounting/intervals.ts';
import { resetRecord } from '../apply-policies.ts';
import { deleteBatchJob } from '../batch-job/lifecycle.ts';
import { retriesUsed } from '../batch-job/limits.ts';
import { reconcileWhileSuspended } from '../child-resources/reconcile.ts';
import type { ReconcileContext } from '../engine.ts';
import { queueTimeOnResume } from '../gang/queue-time.ts';
import { ofCompleteGroups } from '../pods/dependencies.ts';
import type { ReplicaState } from '../pods/replica-states.ts';
import { indexesOf, replicaRefsByName, withReplicaIndexes } from '../record/pending-deletions.ts';
import { changesRecovery, storeRecord } from '../record/store-record.ts';
import { replicaStatesOf } from '../recovery/detect.ts';
import { withLastIncident } from '../recovery/history.ts';
import { runningPodCount } from '../status/counts.ts';
import { conditionsOf, type Counts, statusWrite, title } from '../status/status.ts';
import { tearDown } from './tear-down.ts';

/**
 * The Suspended condition is stored before any pod is deleted. So every pod that `resume` finds is known to be left
 * over from before the suspension, and its deletion is not mistaken for a failure.
 */
export function suspend(context: ReconcileContext): Plan<JobStatus> {
  const { job, status, loadedRecord, batch } = context;
  const { alwaysHasRunningEntry, countsRunningPods, keepsSucceededOverSuspension } =
    context.framework.upstreamCompat ?? {};
  const record = { ...withSuccesses(context), replacements: retriesUsed(context) };
  const message = `${title(job)} is suspended.`;
  let conditions = conditionsOf(context);
  const reports = conditions.isTrue('Suspended') ? [] : [normal(`${job.kind}Suspended`, message)];
  for (const type of ['Running', 'Restarting'] as const) {
    if (conditions.isTrue(type) || (type === 'Running' && alwaysHasRunningEntry))
      conditions = conditions.set(type, message, 'False', 'Suspended');
  }

  const counts = (type: string): Counts => {
    const { succeeded = 0, failed = 0 } = status.replicaStatuses?.[type] ?? {};
    const active = countsRunningPods ? runningPodCount(context, type) : 0;
    // The stored status may lack a recent success, since status writes are paced. The record is written at once.
    return { active, succeeded: Math.max(succeeded, record.succeeded.get(type)?.size ?? 0), failed };
  };
  // A job that has no account yet gets one, and its defaults, only when it is resumed.
  const { patch, events = [] } = record.time
    ? storeRecord(context, record, [fromNow(context, 'queued')])
    : recordPatch(trainingRecord, loadedRecord, record);
  const suspended = statusWrite(
    context,
    { conditions: conditions.set('Suspended', message), counts },
    reports,
  );
  // mpi-operator suspends the Job instead. Such a Job runs nothing, so it stays until the job is resumed.
  const ofBatchJob = batch?.job?.isSuspended ? [] : deleteBatchJob(context);
  const children = combine(
    { events, actions: ofBatchJob },
    tearDown(context, keepsSucceededOverSuspension ? 'Running' : 'All'),
    reconcileWhileSuspended(context),
  );
  return {
    patch,
    status: suspended,
    ...children,
    withoutPatch: { status: suspended, actions: children.actions },
    withoutStatus: { actions: conditionsOf(context).isTrue('Suspended') ? children.actions : [] },
  };
}

/** A pod that has succeeded may be removed while the job is suspended, and its replica must still not run again. */
function withSuccesses(context: ReconcileContext): TrainingRecord {
  const { framework, job, record } = context;
  if (!framework.upstreamCompat?.keepsSucceededOverSuspension || !job.isBuildable || record.restarting)
    return record;
  return { ...record, succeeded: indexesOf(replicaStatesOf(context).inState('succeeded')) };
}

/** The suspension has deleted the pods of any restart in place that was under way. */
const withoutKeptPods = (record: TrainingRecord): TrainingRecord =>
  record.restarting ? withLastIncident(record, { keepsPods: undefined }) : record;

/** The replicas that do not run again. A job that restarts as a whole needs all its ranks, so it keeps only whole groups. */
function keptOverSuspension(context: ReconcileContext): ReplicaState[] {
  const { framework, job, record } = context;
  if (!framework.upstreamCompat?.keepsSucceededOverSuspension) return [];
  // During a whole-job restart, the record has all that is kept. Any other pod that has succeeded is of the old attempt.
  const replicas = replicaStatesOf(context);
  if (record.restarting)
    return replicas.all.filter(({ type, index }) => record.succeeded.get(type)?.has(index));
  return job.policy.restartScope === 'job'
    ? ofCompleteGroups(job, job.groups, replicas)
    : replicas.inState('succeeded');
}

/** Only records the fresh start. The next reconcile builds the pods, from the templates as they are then. */
export function resume(context: ReconcileContext): Plan<JobStatus> {
  const { job, pods, deletedPods, defaults, observed } = context;
  const succeeded = keptOverSuspension(context);
  const keptUids = new Set(succeeded.map(({ pod }) => pod?.metadata.uid));
  const leftovers = [
    ...[...pods.replicas].flatMap(([type, byIndex]) =>
      [...byIndex].map(([index, pod]) => ({ type, index, pod })),
    ),
    // A scale-up can make a surplus pod a replica again, and the next reconcile may be shown a deleted pod once more.
    ...[...pods.surplus, ...deletedPods].flatMap((pod) => replicaRefsByName(job, pod)),
  ].filter(({ pod }) => !keptUids.has(pod?.metadata.uid));
  const record = withReplicaIndexes(
    {
      ...resetRecord(context, withoutKeptPods(context.record), 'Resume'),
      notBefore: undefined,
      streak: undefined,
      restartedAt: undefined,
      queued: queueTimeOnResume(context),
    },
    { succeeded, replacing: [], removing: leftovers },
  );

  const message = `${title(job)} is resumed.`;
  const conditions = conditionsOf(context).set('Suspended', message, 'False', 'Resumed');
  const status = statusWrite(context, { conditions, counts: () => ({}), startTime: timestamp(context.now) }, [
    normal(`${job.kind}Resumed`, message),
  ]);
  const { patch, events } = storeRecord(context, record, [
    fromNow(context, record.queued ? 'queued' : 'starting'),
  ]);
  // The account alone does not hold a job back while its record is refused. But `withoutPatch` is also used while the
  // caches are behind, and a resume must wait for those: it would miss a leftover, whose end would then be a failure.
  const isRefused = observed.waits.some(({ reason }) => reason === 'FailedUpdate');
  const goesOn = isRefused && !defaults.needStoring && !changesRecovery(context, record);
  // A batch Job from before the suspension has the old template, and may have no pod to tell it by.
  return {
    patch,
    events,
    status,
    actions: deleteBatchJob(context),
    ...(goesOn && { withoutPatch: { status } }),
  };
}
