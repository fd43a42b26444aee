import type { JobContext } from '../context.ts';
import { deadlineStartOf, parseTime } from '../deadline.ts';
import { queueTimeOf } from '../gang/queue-time.ts';
import { waitsToStart } from '../pods/dependencies.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { JobPolicy } from '../policy.ts';
import type { Failure } from '../recovery/failure.ts';
import { lastIncident, openIncident } from '../recovery/history.ts';
import { countNotUp } from '../recovery/tolerated.ts';

/** A pod's creation time comes from the API server's clock, which may differ from ours. */
const CLOCK_SKEW_MS = 60_000;

/**
 * `muster/startup-deadline`: an attempt fails unless all its replicas are up in time. The record's `isStarting` says
 * that the deadline is being timed, and `isUp` that it has been met, after which it no longer applies to the attempt.
 */
export const startupDeadline: JobPolicy = {
  updateRecord(context, replicas) {
    const { job, record } = context;
    const hasDeadline = job.policy.startupDeadlineMs !== undefined;
    // After a whole-job restart `isUp` is recorded even with no deadline, in case one is set later.
    if (record.isUp || (!hasDeadline && !record.restartedAt)) return { ...record, isStarting: undefined };
    const hasMetDeadline = countNotUp(context, replicas) === 0 || wasUpBeforeScaling(context, replicas);
    return {
      ...record,
      isUp: hasMetDeadline || undefined,
      isStarting: (hasDeadline && !hasMetDeadline) || undefined,
    };
  },

  resetRecord: (record) => ({ ...record, isUp: undefined, isStarting: undefined }),

  whileActive(context) {
    const deadline = deadlineOf(context);
    // A deadline that has passed was dealt with in this reconcile. Asking to run again at that time would loop.
    return { requeueAt: deadline !== undefined && deadline > context.now ? deadline : undefined };
  },

  attemptFailure(context, replicas) {
    const { job, record, pods, now } = context;
    const deadline = deadlineOf(context) ?? Infinity;
    if (now < deadline || !job.isBuildable) return undefined;
    // The missing pods get one reconcile in which to be created. It stores `isUp` or `isStarting`.
    if (mayHaveRunBefore(context, replicas)) return undefined;
    // Had the deadline been in force, the attempt would have ended there, with no later incident or new pod. So if
    // there is one, the annotation was added to an old job, and whatever is pending now is not part of its startup.
    const activity = [
      lastIncident(record)?.at,
      ...pods.owned.map(({ metadata }) => metadata.creationTimestamp),
    ];
    if (activity.some((at) => Date.parse(at ?? '') > deadline + CLOCK_SKEW_MS)) return undefined;

    const late = countNotUp(context, replicas);
    return late === 0 ? undefined : missedDeadline(context, replicas, late);
  },
};

/** When the present attempt must be up, unless it already has been or is queued. In milliseconds since the epoch. */
function deadlineOf(context: JobContext): number | undefined {
  const { queued, restartedAt } = queueTimeOf(context);
  if (queued?.since !== undefined) return undefined;
  const { job, record } = context;
  const { startupDeadlineMs } = job.policy;
  const attemptStartedAt = parseTime(restartedAt) ?? deadlineStartOf(context);
  return startupDeadlineMs === undefined || record.isUp || attemptStartedAt === undefined
    ? undefined
    : attemptStartedAt + startupDeadlineMs;
}

/**
 * Whether the deadline is not being timed yet, and every pod that exists has started. The annotation may just have been
 * added to a running job, or the job may come from version 0.1.0, which does not store `isStarting`.
 */
function mayHaveRunBefore({ record }: JobContext, replicas: ReplicaStates): boolean {
  return (
    !record.isStarting &&
    !record.restartedAt &&
    !openIncident(record) &&
    replicas.inState('running').length > 0 &&
    replicas.inState('pending').length === 0
  );
}

/**
 * Whether the job was up at a smaller size, so that the pods which it lacks are not late. A replica gets its Service
 * even if its pod is refused, as by a quota. So one that has neither, while the others have both, has just been added.
 */
function wasUpBeforeScaling(context: JobContext, replicas: ReplicaStates): boolean {
  const { job, hasService } = context;
  if (!job.isBuildable || !mayHaveRunBefore(context, replicas)) return false;
  return job.groups.every(({ type, replicas: length }) =>
    Array.from({ length }).every(
      (_, index) => hasService(job.podName(type, index)) === (replicas.get(type, index) !== undefined),
    ),
  );
}

function missedDeadline(context: JobContext, replicas: ReplicaStates, late: number): Failure {
  const { job } = context;
  const waiting = job.groups.find((group) => group.dependsOn && waitsToStart(context, group, replicas));
  const whyNoPod = waiting
    ? `the ${waiting.type} pods were still waiting for earlier steps`
    : 'their pods could not be created';
  const pending = replicas.inState('pending');
  // A worker that only waits for its master reports no problem, so a pod that does report one explains more.
  const replica = pending.find(({ pod }) => pod?.problem) ?? pending[0];
  const problem = replica?.pod?.problem;
  const message = problem && `${problem.reason}${problem.message && `: ${problem.message}`}`;
  const cause = replica
    ? `pod ${replica.pod?.metadata.name} is ${message ? `held up by ${message}` : 'still pending'}`
    : whyNoPod;
  const seconds = (job.policy.startupDeadlineMs ?? 0) / 1000;
  const summary = `${late} of ${job.total} replicas were not running by the startup deadline of ${seconds} s: ${cause}`;
  return { kind: 'AttemptFailed', replica, reasons: ['StartupDeadline'], message, summary };
}
