import { PyTorchJob, type PyTorchJobSpec } from '@muster/crd-schema';
import { defineFramework } from '../../define-framework.ts';
import type { Env } from '../../framework.ts';
import type { Job, Replica } from '../../job.ts';
import { autoscaler } from './autoscaler.ts';
import { MASTER_WAIT, withWaitForMaster } from './init-container.ts';

export const pytorch = defineFramework(PyTorchJob, {
  lead: (job) => (job.has('Master') ? 'Master' : 'Worker'),
  env: (replica) => ({
    PYTHONUNBUFFERED: 1,
    ...masterEnv(replica),
    ...(replica.job.spec.nprocPerNode !== undefined && { PET_NPROC_PER_NODE: replica.job.spec.nprocPerNode }),
    ...rendezvousEnv(replica.job),
  }),
  mutatePodSpec: (spec, { job, type }) =>
    type === 'Worker' && job.has('Master') ? withWaitForMaster(spec, job) : spec,
  waitingContainer: MASTER_WAIT,
  succeedsEarly: (job, replicas) =>
    !job.has('Master') && !!job.spec.elasticPolicy && replicas.counts('Worker').succeeded > 0,
  childResources: [autoscaler],
});

function masterEnv({ job, type, index }: Replica<PyTorchJobSpec>): Env {
  if (!job.has('Master')) return {};
  const { nprocPerNode = '' } = job.spec;
  const rank = type === 'Master' ? index : index + 1;
  return {
    MASTER_PORT: job.port('Master'),
    PET_MASTER_PORT: job.port('Master'),
    MASTER_ADDR: job.host('Master'),
    PET_MASTER_ADDR: job.host('Master'),
    WORLD_SIZE: job.total * (/^[+-]?\d+$/.test(nprocPerNode) ? Number(nprocPerNode) : 1),
    RANK: rank,
    PET_NODE_RANK: rank,
  };
}

function rendezvousEnv(job: Job<PyTorchJobSpec>): Env {
  const policy = job.spec.elasticPolicy;
  if (!policy) return { PET_NNODES: job.total };
  return {
    PET_RDZV_ENDPOINT: `${policy.rdzvHost ?? job.host('Worker')}:${policy.rdzvPort ?? job.port('Worker')}`,
    PET_RDZV_BACKEND: policy.rdzvBackend ?? 'c10d',
    PET_NNODES: `${policy.minReplicas ?? job.total}:${policy.maxReplicas ?? job.total}`,
    PET_MAX_RESTARTS: policy.maxRestarts,
    ...(policy.nProcPerNode !== undefined && { PET_NPROC_PER_NODE: policy.nProcPerNode }),
    PET_RDZV_ID: policy.rdzvId,
    PET_RDZV_CONF:
      policy.rdzvConf?.map(({ key = '', value = '' }) => `${key}=${value}`).join(',') || undefined,
    PET_STANDALONE: policy.standalone ? 1 : undefined,
  };
}
