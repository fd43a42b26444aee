import type { MPIJobSpec } from '@muster/crd-schema';
import type { Env } from '../../framework.ts';
import type { Job } from '../../job.ts';
import { unlessLauncherSets } from '../launcher-variables.ts';
import { hasGpuLauncher } from './config.ts';
import { LAUNCHER_IP } from './kubexec.ts';
import { HOSTFILE, HYDRA_HOSTFILE, KUBEXEC } from './paths.ts';

/**
 * The job does not say which MPI its image has, so the launcher gets the variables of all: `OMPI_` for Open MPI up to
 * 4, `PRTE_` for Open MPI 5, `I_MPI_` for Intel MPI and `HYDRA_` for MPICH. An MPI that is given no hostfile runs
 * every rank on the launcher, and reports success.
 */
export function launcherEnv(job: Job<MPIJobSpec>): Env {
  return {
    OMPI_MCA_plm_rsh_agent: KUBEXEC,
    OMPI_MCA_orte_default_hostfile: HOSTFILE,
    ...(!hasGpuLauncher(job) && { NVIDIA_VISIBLE_DEVICES: '', NVIDIA_DRIVER_CAPABILITIES: '' }),
    ...unlessLauncherSets(job, {
      I_MPI_HYDRA_BOOTSTRAP: 'rsh',
      I_MPI_HYDRA_BOOTSTRAP_EXEC: KUBEXEC,
      I_MPI_HYDRA_HOST_FILE: HYDRA_HOSTFILE,
      // Without it Intel MPI puts a rank on each core of a worker, whatever the hostfile says.
      I_MPI_PERHOST: job.spec.slotsPerWorker ?? 1,
      PRTE_MCA_plm_ssh_agent: KUBEXEC,
      PRTE_MCA_prte_default_hostfile: HOSTFILE,
      HYDRA_LAUNCHER: 'rsh',
      HYDRA_LAUNCHER_EXEC: KUBEXEC,
      HYDRA_HOST_FILE: HYDRA_HOSTFILE,
      // In a large job these MPIs would have workers start other workers, and only the launcher has kubectl.
      OMPI_MCA_plm_rsh_no_tree_spawn: 1,
      PRTE_MCA_plm_ssh_no_tree_spawn: 1,
      I_MPI_HYDRA_BRANCH_COUNT: 0,
      [LAUNCHER_IP]: { fieldRef: { fieldPath: 'status.podIP' } },
    }),
  };
}
