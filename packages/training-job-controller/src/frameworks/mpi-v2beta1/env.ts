import type { MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { Env } from '../../framework.ts';
import type { Job, Replica } from '../../job.ts';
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
        ...openMpi5Env(job),
      };
    case 'Intel':
      return {
        I_MPI_HYDRA_HOST_FILE: HOSTFILE,
        I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS: SSH_ARGUMENTS,
        I_MPI_PERHOST: slotsPerWorker,
      };
    case 'MPICH':
      return { HYDRA_HOST_FILE: HOSTFILE, HYDRA_LAUNCH_EXTRA_ARGS: SSH_ARGUMENTS };
  }
}

/** Open MPI 5 reads these in place of the `orte` names. mpi-operator does not set them, so a template's own values stand. */
function openMpi5Env(job: Job<MPIJobV2beta1Spec>): Env {
  const own = job.group('Launcher')?.template.spec?.containers[0]?.env ?? [];
  const wanted = {
    PRTE_MCA_prte_keep_fqdn_hostnames: 'true',
    PRTE_MCA_prte_default_hostfile: HOSTFILE,
    PRTE_MCA_plm_ssh_args: SSH_ARGUMENTS,
    PRTE_MCA_prte_set_default_slots: job.spec.slotsPerWorker,
  };
  return Object.fromEntries(
    Object.entries(wanted).filter(([name]) => !own.some((each) => each.name === name)),
  );
}
