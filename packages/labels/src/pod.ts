import type { Child } from './metadata.ts';
import { controllerOf } from './ownership.ts';
import { LabelKey, MPI_OPERATOR_NAME, replicaName } from './replica.ts';

/** Whether a pod has succeeded or failed. */
export function hasEnded(pod: {
  readonly status?: { readonly phase?: string | undefined } | undefined;
}): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

/** The name of the MPIJob `v2beta1`, if this is a pod of its launcher. Such a pod's controller is a batch Job. */
export function mpiJobOfLauncher(pod: Child): string | undefined {
  const { [LabelKey.operatorName]: operator, [LabelKey.jobName]: job = '' } = pod.metadata.labels ?? {};
  const { kind, name } = controllerOf(pod) ?? {};
  return operator === MPI_OPERATOR_NAME && kind === 'Job' && name === replicaName(job, 'Launcher')
    ? job
    : undefined;
}

export interface WithCreationTime {
  readonly metadata: { readonly creationTimestamp?: string | undefined };
}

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
