import { type Defaulted, type ReplicaIndexes, TFJob, type TrainingRecord } from '@muster/crd-schema';
import { mpiJobOfLauncher, replicaIndexOf, replicaTypeOf } from '@muster/labels';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { JobEvidence } from '../evidence.ts';
import type { ProblemPod } from '../pods/problem.ts';
import { wrapperStateOf } from '../pods/wrapper.ts';

// Pods that look failed but are no problem, so that the operator does nothing about them.

/**
 * Whether the operator stopped this pod: to end its sidecars after it had succeeded, because the job was scaled
 * down, or because a policy had failed the job.
 */
export function stoppedByOperator(
  { succeeded, removing, history }: TrainingRecord,
  { cause, pod }: ProblemPod,
): boolean {
  // A pod on a lost node never finishes terminating, and blocks its name, so it is a problem even then.
  if (cause === 'NodeLost') return false;
  const wasStopped = pod.spec?.activeDeadlineSeconds === 1 || pod.status?.reason === 'DeadlineExceeded';
  // Whatever fails a job, its launcher Job's pod is stopped so that it is not retried, and so is a wrapper that only waits.
  const isAlwaysStopped = mpiJobOfLauncher(pod) !== undefined || wrapperStateOf(pod) !== undefined;
  if (
    (isAlwaysStopped && pod.spec?.activeDeadlineSeconds === 1) ||
    (wasStopped && history?.at(-1)?.stopsPods)
  )
    return true;
  return isAmong(succeeded, pod) || (!!pod.metadata.deletionTimestamp && isAmong(removing, pod));
}

function isAmong(indexes: ReplicaIndexes, pod: Stored<Pod>): boolean {
  const index = replicaIndexOf(pod) ?? 0;
  return [...indexes].some(([type, set]) => type.toLowerCase() === replicaTypeOf(pod) && set.has(index));
}

/**
 * The failed workers of a TFJob with `enableDynamicWorker`. The job goes on without them while any other replica
 * trains.
 */
export function toleratedFailures(
  { kind, job, pods = [] }: JobEvidence,
  groups: Defaulted['groups'],
  problems: readonly ProblemPod[],
): ProblemPod[] {
  const isDynamic =
    kind.kind === TFJob.kind &&
    (job.spec as { enableDynamicWorker?: boolean } | undefined)?.enableDynamicWorker &&
    groups.some(({ type, restartPolicy }) => type === 'Worker' && restartPolicy === 'Never');
  const trains = (pod: Stored<Pod>): boolean =>
    ['chief', 'master', 'worker'].includes(replicaTypeOf(pod) ?? '') &&
    !['Succeeded', 'Failed'].includes(pod.status?.phase ?? '');
  return isDynamic && pods.some(trains)
    ? problems.filter(({ pod }) => replicaTypeOf(pod) === 'worker' && pod.status?.phase === 'Failed')
    : [];
}
