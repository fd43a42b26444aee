import type { FailureAction } from '@muster/crd-schema';
import type { BatchJobState } from '../../batch-job/state.ts';
import type { FailedJob } from '../../framework.ts';
import type { Job } from '../../job.ts';
import type { ReplicaState } from '../../pods/replica-states.ts';
import type { Failure } from '../../recovery/failure.ts';

const isEvictedWorker = ({ type, state, pod }: ReplicaState): boolean =>
  type === 'Worker' && state === 'failed' && pod?.reason === 'Evicted';

export function failureAction(
  job: Job,
  { kind, replica }: Failure,
  launcher: BatchJobState | undefined,
): FailureAction | 'TolerateAndRecord' {
  const restartsWholeJob = job.policy.restartScope === 'job';
  // Someone may have deleted or suspended the Job itself, as Kueue can just before it suspends the MPIJob.
  const isJobActive = launcher?.job !== undefined && !launcher.job.isSuspended;
  // An active Job replaces its pod whatever ended it, and counts that as a retry.
  if (replica?.type === 'Launcher' && !restartsWholeJob && (isJobActive || kind !== 'PodDeleted'))
    return 'Restart';
  if (kind === 'PodDeleted') return 'RestartFree';
  if (restartsWholeJob) return 'Restart';
  if (replica && isEvictedWorker(replica)) return 'Fail';
  if (replica?.group.restartPolicy === 'OnFailure') return 'Restart';
  // Only the launcher knows whether it can go on without the worker. One that has not started would wait for it in vain.
  return launcher?.job ? 'TolerateAndRecord' : 'Fail';
}

/** mpi-operator passes on the reasons of the launcher's Job, and clients read them. */
export function failedReason({ replicas, batch, exceeded }: FailedJob): string | undefined {
  switch (exceeded) {
    case undefined:
      return replicas.all.some(isEvictedWorker) ? 'MPIJobEvicted' : undefined;
    case 'Deadline':
      return 'DeadlineExceeded';
    case 'BackoffLimit': {
      const lastFailed = batch?.pods.findLast(({ phase }) => phase === 'Failed');
      return `BackoffLimitExceeded${lastFailed ? `/${lastFailed.reason ?? ''}` : ''}`;
    }
    case 'Other':
      return batch?.job?.failedReason || undefined;
  }
}
