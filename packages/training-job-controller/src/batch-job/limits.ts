import type { JobContext } from '../context.ts';
import { hasEnded } from '../pods/cached-pod.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import { type ExceededLimit, reachedBackoffLimit } from '../recovery/backoff-limit.ts';
import type { FailureDecision } from '../recovery/decision.ts';
import { crashOf, type Failure, failureOf } from '../recovery/failure.ts';
import { type BatchJobState, failedPodCount } from './state.ts';

/**
 * If the batch Job has failed, or is about to for want of retries, the limit that it has reached. The Job controller
 * deletes a pod whose containers have restarted too often, and says why only afterwards. So its rules are applied here
 * too, while the pod and its log can still explain the failure.
 */
export function exceededBatchJobLimit(
  { job, batch }: JobContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
): ExceededLimit | undefined {
  if (!batch?.job) return undefined;
  const replica = replicas.get(batch.group.type, 0);
  // Such a Job is deleted, and the next one gets the retries that the record says are left.
  const isReplaced =
    replica?.state === 'replacing' ||
    replica?.state === 'removing' ||
    decisions.some(({ action, failure }) => action === 'RestartFree' && failure.replica === replica);
  if (isReplaced) return undefined;

  const { backoffLimit, failedReason, metadata } = batch.job;
  const hasNoRetry = failedReason === 'BackoffLimitExceeded' || exceeds(backoffLimit, batch, replica);
  if (hasNoRetry)
    return {
      failures: lastFailureOf(replica),
      limit: reachedBackoffLimit(job.runPolicy.backoffLimit ?? backoffLimit),
    };
  if (failedReason === undefined) return undefined;
  return { failures: [], limit: `Job ${metadata.name} has failed${failedReason && ` (${failedReason})`}` };
}

/**
 * The retries to record before the batch Job is deleted, and its count with it. That count includes failures that no
 * Muster operator saw. Under failure rules it may also include one that a rule excuses, and so it is not used.
 */
export function retriesUsed({ job, record, batch }: JobContext): number {
  const { failed = 0, backoffLimit = 0 } = batch?.job ?? {};
  return Math.max(
    record.replacements,
    job.policy.failureRules.length > 0 ? 0 : Math.min(failed, backoffLimit),
  );
}

/** The Job controller compares failed pods and restarted containers with the limit separately. */
function exceeds(limit: number, batch: BatchJobState, replica: ReplicaState | undefined): boolean {
  const { phase, restarts = 0 } = replica?.pod ?? {};
  // A pod that was deleted while it ran is counted once it has stopped.
  const isAboutToFail = replica?.state === 'disrupted' && !hasEnded(phase);
  if (failedPodCount(batch) + Number(isAboutToFail) > limit) return true;
  return (
    batch.group.restartPolicy === 'OnFailure' && replica?.state !== 'failed' && restarts >= Math.max(1, limit)
  );
}

function lastFailureOf(replica: ReplicaState | undefined): Failure[] {
  if (!replica?.pod) return [];
  const hasFailed = replica.state === 'failed' || replica.state === 'disrupted';
  const failure = crashOf(replica) ?? (hasFailed ? failureOf(replica, replica.pod) : undefined);
  return failure ? [failure] : [];
}
