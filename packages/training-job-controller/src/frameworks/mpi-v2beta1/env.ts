import type { MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { Env } from '../../framework.ts';
import type { Job, Replica } from '../../job.ts';
import { unlessLauncherSets } from '../launcher-variables.ts';
import { HOSTFILE } from './hosts.ts';

/** A worker's DNS name can resolve before its `sshd` listens. ssh tries once a second. */
const SSH_ARGUMENTS = '-o ConnectionAttempts=10';

export function env({ job, type }: Replica<MPIJobV2beta1Spec>): Env {
  if (type === 'Worker') return { K_MPI_JOB_ROLE: 'worker' };
  return {
    K_MPI_JOB_ROLE: 'launcher',
    ...implementationEnv(job),
    // A launcher that runs no rank must not see its node's GPUs, which belong to other pods.
    ...(!job.spec.runLauncherAsWorker && { NVIDIA_VISIBLE_DEVICES: '', NVIDIA_DRIVER_CAPABILITIES: '' }),
  };
}

function implementationEnv(job: Job<MPIJobV2beta1Spec>): Env {
  const { mpiImplementation = 'OpenMPI', slotsPerWorker } = job.spec;
  switch (mpiImplementation) {
    case 'OpenMPI':
      return {
        OMPI_MCA_orte_keep_fqdn_hostnames: 'true',
        OMPI_MCA_orte_default_hostfile: HOSTFILE,
        OMPI_MCA_plm_rsh_args: SSH_ARGUMENTS,
        OMPI_MCA_orte_set_default_slots: slotsPerWorker,
        ...unlessLauncherSets(job, openMpi5Env(job)),
      };
    case 'Intel':
      return {
        I_MPI_HYDRA_HOST_FILE: HOSTFILE,
        I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS: SSH_ARGUMENTS,
        I_MPI_PERHOST: slotsPerWorker,
      };
    case 'MPICH':
      return {
        HYDRA_HOST_FILE: HOSTFILE,
        // mpi-operator sets only the first of these names, and MPICH reads only the second.
        HYDRA_LAUNCH_EXTRA_ARGS: SSH_ARGUMENTS,
        ...unlessLauncherSets(job, { HYDRA_LAUNCHER_EXTRA_ARGS: SSH_ARGUMENTS }),
      };
  }
}

/** Open MPI 5 reads these in place of the `orte` names. */
function openMpi5Env({ spec }: Job<MPIJobV2beta1Spec>): Env {
  return {
    // With this, mpirun takes the launcher's line of the hostfile for another host, and tries to reach it over SSH.
    PRTE_MCA_prte_keep_fqdn_hostnames: spec.runLauncherAsWorker ? undefined : 'true',
    PRTE_MCA_prte_default_hostfile: HOSTFILE,
    PRTE_MCA_plm_ssh_args: SSH_ARGUMENTS,
    PRTE_MCA_prte_set_default_slots: spec.slotsPerWorker,
  };
}
