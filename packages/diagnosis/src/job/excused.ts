import { type Defaulted, type ReplicaIndexes, TFJob, type TrainingRecord } from '@muster/crd-schema';
import { LabelKey, replicaTypeOf } from '@muster/labels';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { JobEvidence } from '../evidence.ts';
import type { TroubledPod } from '../pods/trouble.ts';

// Pods that look failed, although the operator rightly does nothing about them.

/** The operator stopped it: for its sidecars after it had succeeded, or because it is no longer wanted. */
export function wasStopped({ succeeded, removing }: TrainingRecord, { cause, pod }: TroubledPod): boolean {
  // On a lost node it never stops, and keeps its name taken.
  if (cause === 'NodeLost') return false;
  return isAmong(succeeded, pod) || (!!pod.metadata.deletionTimestamp && isAmong(removing, pod));
}

function isAmong(indexes: ReplicaIndexes, pod: Stored<Pod>): boolean {
  const index = Number(pod.metadata.labels?.[LabelKey.replicaIndex] ?? 0);
  return [...indexes].some(([type, set]) => type.toLowerCase() === replicaTypeOf(pod) && set.has(index));
}

/** The failed workers of a TFJob with dynamic workers, for as long as others carry the work on. */
export function livedWithout(
  { kind, job, pods = [] }: JobEvidence,
  groups: Defaulted['groups'],
  troubles: readonly TroubledPod[],
): TroubledPod[] {
  const isDynamic =
    kind.kind === TFJob.kind &&
    (job.spec as { enableDynamicWorker?: boolean } | undefined)?.enableDynamicWorker &&
    groups.some(({ type, restartPolicy }) => type === 'Worker' && restartPolicy === 'Never');
  const trains = (pod: Stored<Pod>): boolean =>
    ['chief', 'master', 'worker'].includes(replicaTypeOf(pod) ?? '') &&
    !['Succeeded', 'Failed'].includes(pod.status?.phase ?? '');
  return isDynamic && pods.some(trains)
    ? troubles.filter(({ pod }) => replicaTypeOf(pod) === 'worker' && pod.status?.phase === 'Failed')
    : [];
}
