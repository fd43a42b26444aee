import type { MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { Container } from '@muster/kubernetes-api/core/v1';
import type { Job } from '../../job.ts';

/** The setting that names the daemon which `mpirun` starts in each worker, for Open MPI 4 and 5. */
const LAUNCH_AGENTS = { OMPI_MCA_orte_launch_agent: 'orted', PRTE_MCA_prte_launch_agent: 'prted' };

/**
 * Makes the launcher's container pass `MUSTER_ATTEMPT` on to the ranks, since an SSH session gets none of a worker's
 * variables. Intel MPI and MPICH pass on all of the launcher's by themselves. Open MPI has a list of variables to pass on,
 * but refuses `-x` once that is set. So its daemon gets the variable, and the ranks inherit it. The number can be
 * fixed, because each attempt has a new launcher.
 */
export function withAttemptForRanks(
  container: Container,
  { spec, policy }: Job<MPIJobV2beta1Spec>,
): Container {
  const { env = [] } = container;
  const attempt = env.findLast(({ name }) => name === 'MUSTER_ATTEMPT')?.value;
  if (
    policy.restartStrategy !== 'in-place' ||
    (spec.mpiImplementation ?? 'OpenMPI') !== 'OpenMPI' ||
    !attempt
  )
    return container;
  const agents = Object.entries(LAUNCH_AGENTS)
    .filter(([name]) => !env.some((own) => own.name === name))
    .map(([name, daemon]) => ({ name, value: `env MUSTER_ATTEMPT=${attempt} ${daemon}` }));
  return { ...container, env: [...env, ...agents] };
}
