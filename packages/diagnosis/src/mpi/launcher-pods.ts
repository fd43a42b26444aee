// The launcher of an MPIJob v2beta1 is a batch Job. Its pods have random names and are controlled by that Job, and
// those that failed stay beside their replacement.

import { isSameKind, MPIJobV2beta1, type TrainingJob, type TrainingKind } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { controllerOf, LabelKey, mpiJobOfLauncher, replicaName } from '@muster/labels';

export interface WithCreationTime {
  readonly metadata: { readonly creationTimestamp?: string | undefined };
}

export const hasLauncherJob = (kind: Pick<TrainingKind, 'kind' | 'apiVersion'>): boolean =>
  isSameKind(kind, MPIJobV2beta1);

export const launcherJobName = (job: string): string => replicaName(job, 'Launcher');

/**
 * Nothing in a launcher's pod or in its Job's events has the MPIJob's uid. So one that an earlier job of the same name
 * left behind is known only by being older than this job.
 */
export function predates({ metadata }: WithCreationTime, job: WithCreationTime): boolean {
  return Date.parse(metadata.creationTimestamp ?? '') < Date.parse(job.metadata.creationTimestamp ?? '');
}

/** The newest comes last. Creation times have whole seconds, so of two that are as old, one that has ended is first. */
export function launchersInOrder<T extends WithCreationTime>(
  pods: readonly T[],
  hasEnded: (pod: T) => boolean,
): T[] {
  const createdAt = ({ metadata }: T): number => Date.parse(metadata.creationTimestamp ?? '') || 0;
  return pods.toSorted((a, b) => createdAt(a) - createdAt(b) || Number(hasEnded(b)) - Number(hasEnded(a)));
}

/** A pod with the job's name in its labels may be that of another kind of job, or of an earlier job of that name. */
export function isPodOf(kind: TrainingKind, job: Stored<TrainingJob>, pod: Stored<Pod>): boolean {
  if (hasLauncherJob(kind) && mpiJobOfLauncher(pod) === job.metadata.name) return !predates(pod, job);
  const owner = controllerOf(pod)?.uid;
  return owner
    ? owner === job.metadata.uid
    : pod.metadata.labels?.[LabelKey.operatorName] === operatorNameOf(kind);
}

export const operatorNameOf = (kind: TrainingKind): string =>
  kind.operatorName ?? `${kind.singular}-controller`;
