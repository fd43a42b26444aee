import type { FailureAction } from '@muster/crd-schema';
import type { JobContext } from '../../context.ts';
import { exceededDeadline } from '../../deadline.ts';
import type { CachedPod } from '../../pods/cached-pod.ts';
import { isBackoffLimit } from '../../recovery/backoff-limit.ts';
import type { Failure } from '../../recovery/failure.ts';

const isEvicted = (pod: CachedPod | undefined): boolean =>
  pod?.phase === 'Failed' && pod.reason === 'Evicted';

export function failureAction(
  { job, batch }: JobContext,
  { kind, replica }: Failure,
): FailureAction | 'Record' {
  const restartsWholeJob = job.policy.restartScope === 'job';
  // The Job replaces its pod whatever ended it, and counts that as a retry.
  if (replica?.type === 'Launcher' && !restartsWholeJob) return 'Restart';
  if (kind === 'PodDeleted') return 'RestartFree';
  if (restartsWholeJob) return 'Restart';
  if (isEvicted(replica?.pod)) return 'Fail';
  if (replica?.group.restartPolicy === 'OnFailure') return 'Restart';
  // Only the launcher knows whether it can go on without the worker. Without one, it would be waited for in vain.
  return batch?.job ? 'Record' : 'Fail';
}

/** mpi-operator passes on the reasons of the launcher's Job, and clients read them. */
export function failedReason(context: JobContext, limit: string | undefined): string | undefined {
  const { batch, pods } = context;
  if (limit === undefined)
    return [...(pods.replicas.get('Worker')?.values() ?? [])].some(isEvicted) ? 'MPIJobEvicted' : undefined;
  if (limit === exceededDeadline(context)) return 'DeadlineExceeded';
  if (!isBackoffLimit(limit)) return batch?.job?.failedReason || undefined;
  const lastFailed = batch?.pods.findLast(({ phase }) => phase === 'Failed');
  return `BackoffLimitExceeded${lastFailed ? `/${lastFailed.reason ?? ''}` : ''}`;
}
