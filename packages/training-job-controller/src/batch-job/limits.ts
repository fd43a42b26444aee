import type { JobContext } from '../context.ts';
import { hasEnded } from '../pods/cached-pod.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import type { FailureDecision } from '../policy.ts';
import { type ExceededLimit, reachedBackoffLimit } from '../recovery/backoff-limit.ts';
import { crashOf, type Failure, failureOf } from '../recovery/failure.ts';
import type { CachedBatchJob } from './source.ts';
import { type BatchJobState, failedPodCount } from './state.ts';

/**
 * A Job that has run out of retries deletes its pod within a second, which is sooner than a failure is acted on. So where
 * Muster decides which failures count, the Job gets this many more. The kubelet needs half a minute to use them up.
 */
const SPARE_RETRIES = 3;

/** The `backoffLimit` of a new batch Job. */
export function batchJobLimit({ job, record }: JobContext): number | undefined {
  const { backoffLimit } = job.runPolicy;
  if (backoffLimit === undefined) return undefined;
  const isCountedHere = job.policy.restartScope === 'job' || job.policy.failureRules.length > 0;
  return Math.min(
    Math.max(0, backoffLimit - record.replacements) + (isCountedHere ? SPARE_RETRIES : 0),
    2 ** 31 - 1,
  );
}

/**
 * If the batch Job has failed, or its replica has no retry left, the limit that has been reached. The Job controller
 * deletes a pod whose containers have restarted too often, and says why only afterwards. So its rules are applied here
 * too, while the pod and its log can still explain the failure.
 */
export function exceededBatchJobLimit(
  context: JobContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
): ExceededLimit | undefined {
  const { job, batch } = context;
  const batchJob = batch?.job;
  if (!batchJob) return undefined;
  const replica = replicas.get(batch.group.type, 0);
  const action = decisions.find(({ failure }) => failure.replica === replica)?.action;
  // Such a Job is deleted, and the next one gets the retries that the record says are left.
  if (action === 'RestartFree' || replica?.state === 'replacing' || replica?.state === 'removing')
    return undefined;

  const { failedReason, metadata } = batchJob;
  if (failedReason !== undefined && failedReason !== 'BackoffLimitExceeded')
    return { failures: [], limit: `Job ${metadata.name} has failed${failedReason && ` (${failedReason})`}` };
  const isExhausted = isOutOfRetries(context, batch, batchJob, replica, action === 'LeaveToBatchJob');
  if (!isExhausted) return undefined;
  const limit = job.runPolicy.backoffLimit ?? batchJob.backoffLimit;
  return { failures: lastFailureOf(replica), limit: reachedBackoffLimit(limit) };
}

/** As in the Job controller, restarted containers and failed pods are each compared with the limit on their own. */
function isOutOfRetries(
  { job, record }: JobContext,
  batch: BatchJobState,
  batchJob: CachedBatchJob,
  replica: ReplicaState | undefined,
  needsRetry: boolean,
): boolean {
  const leftInRecord = (job.runPolicy.backoffLimit ?? Infinity) - record.replacements;
  const { state, pod } = replica ?? {};
  // Under failure rules the Job's own limit has spare retries. A deleted pod's restarts end with it, whatever is left.
  const isLimitedHere =
    job.policy.failureRules.length > 0 && job.policy.restartScope === 'pod' && state !== 'disrupted';
  const restartLimit = Math.min(batchJob.backoffLimit, isLimitedHere ? leftInRecord : Infinity);
  const restarts = batch.group.restartPolicy === 'OnFailure' && state !== 'failed' ? (pod?.restarts ?? 0) : 0;
  if (restarts >= Math.max(1, restartLimit) || (needsRetry && leftInRecord < 1)) return true;
  // The Job's cache can be ahead of the pods'. The pod that has failed is then about to be shown, and may be excused.
  if (state === 'running' || state === 'pending') return false;

  // A pod that was deleted while it ran is about to fail.
  const aboutToFail = Number(state === 'disrupted' && !hasEnded(pod?.phase));
  return batchJob.failedReason !== undefined || failedPodCount(batch, aboutToFail) > batchJob.backoffLimit;
}

/**
 * The retries to record before the batch Job is deleted, and its count with it. That count includes failures that no
 * Muster operator saw. Under failure rules it may also include one that a rule excuses, and so it is not used.
 */
export function retriesUsed({ job, record, batch }: JobContext): number {
  const { failed = 0 } = batch?.job ?? {};
  const counted =
    job.policy.failureRules.length > 0 ? 0 : Math.min(failed, job.runPolicy.backoffLimit ?? failed);
  return Math.max(record.replacements, counted);
}

function lastFailureOf(replica: ReplicaState | undefined): Failure[] {
  if (!replica?.pod) return [];
  const hasFailed = replica.state === 'failed' || replica.state === 'disrupted';
  const failure = crashOf(replica) ?? (hasFailed ? failureOf(replica, replica.pod) : undefined);
  return failure ? [failure] : [];
}
