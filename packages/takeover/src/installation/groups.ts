import type { Deployment } from './deployment.ts';

/**
 * What can be taken over by itself: the training jobs of `kubeflow.org/v1`, the shuffle services, and MPIJob v2beta1.
 */
export const GROUPS = ['training', 'shuffle', 'mpi'] as const;
export type Group = (typeof GROUPS)[number];

/** The chart puts this on the Deployment that runs MPIJob v2beta1, and nothing else. */
const MPI_LABEL = 'muster/mpi-job-version';

/** The group that a Go program or one of Muster's operators runs. */
export function groupOf({ program, deployment }: { program: string; deployment?: Deployment }): Group {
  if (program === 'mpi-operator' || deployment?.metadata.labels?.[MPI_LABEL] === 'v2beta1') return 'mpi';
  return program === 'training-operator' ? 'training' : 'shuffle';
}
