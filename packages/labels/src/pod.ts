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
