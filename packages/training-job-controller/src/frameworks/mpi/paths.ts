/** Where the job's ConfigMap is mounted. */
export const CONFIG_PATH = '/etc/mpi';
export const HOSTFILE = `${CONFIG_PATH}/hostfile`;
export const KUBEXEC = `${CONFIG_PATH}/kubexec.sh`;

/** The launcher's `emptyDir`, which its init container fills. */
export const KUBECTL_PATH = '/opt/kube';

/**
 * Hydra, the process manager of Intel MPI and MPICH, needs `host:N` lines. The init container writes them, because a
 * further key in the ConfigMap would lower the largest job that fits, and an older operator would remove the key
 * from under the pods that mount it.
 */
export const HYDRA_HOSTFILE_NAME = 'hydra-hostfile';
export const HYDRA_HOSTFILE = `${KUBECTL_PATH}/${HYDRA_HOSTFILE_NAME}`;
