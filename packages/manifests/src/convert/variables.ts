// A TrainJob sets only PET_, JAX_ or DMLC_ variables. A program written for a v1 job reads others, so they are spelt out.

import type { EnvVar } from '@muster/kubernetes-api/core/v1';
import { JobSetLabel } from '@muster/labels';
import { groupOf, type MlPolicyName, type SourceJob } from './source-job.ts';

type Variables = Readonly<Record<string, string | number | { readonly fieldPath: string } | undefined>>;

/** The addresses are built from this variable, so that they still hold when the job is renamed or has `generateName`. */
const JOB_NAME = 'TRAINJOB_NAME';
const INDEX = { fieldPath: `metadata.annotations['${JobSetLabel.completionIndex}']` };

const hostOf = (index: number): string => `$(${JOB_NAME})-node-0-${index}.$(${JOB_NAME})`;

/** The variables that a policy sets itself, and which `trainer.env` may therefore not have. */
export const RESERVED: Readonly<Record<MlPolicyName, readonly string[]>> = {
  torch: ['PET_NNODES', 'PET_NPROC_PER_NODE', 'PET_NODE_RANK', 'PET_MASTER_ADDR', 'PET_MASTER_PORT'],
  jax: [],
  xgboost: ['DMLC_TRACKER_URI', 'DMLC_TRACKER_PORT', 'DMLC_TASK_ID', 'DMLC_NUM_WORKER'],
};

/** What the training operator gives each container of the job, and the TrainJob's policy does not. */
export function variablesOf(job: SourceJob): EnvVar[] {
  const own = { torch: torchVariables, jax: jaxVariables, xgboost: xgboostVariables }[job.policy](job);
  const all: Variables = {
    [JOB_NAME]: { fieldPath: `metadata.labels['${JobSetLabel.jobName}']` },
    PYTHONUNBUFFERED: 1,
    ...own,
  };
  return Object.entries(all).flatMap(([name, value]): EnvVar[] => {
    if (value === undefined) return [];
    return [
      typeof value === 'object' ? { name, valueFrom: { fieldRef: value } } : { name, value: String(value) },
    ];
  });
}

function torchVariables(job: SourceJob): Variables {
  const { nprocPerNode = '', elasticPolicy } = job.torch;
  const [master, worker] = [groupOf(job, 'Master'), groupOf(job, 'Worker')];
  const rendezvousHost = elasticPolicy?.rdzvHost ?? hostOf(master?.replicas ?? 0);
  return {
    ...(master && {
      MASTER_ADDR: hostOf(0),
      MASTER_PORT: master.port,
      WORLD_SIZE: job.nodes * (/^[+-]?\d+$/.test(nprocPerNode) ? Number(nprocPerNode) : 1),
      RANK: INDEX,
    }),
    // The command may choose a backend itself, such as --rdzv_backend=c10d, and then needs this endpoint.
    ...(elasticPolicy && {
      PET_RDZV_ENDPOINT: `${rendezvousHost}:${elasticPolicy.rdzvPort ?? worker?.port ?? job.chosen.port}`,
      PET_RDZV_BACKEND: elasticPolicy.rdzvBackend ?? 'c10d',
      PET_MAX_RESTARTS: elasticPolicy.maxRestarts,
      PET_RDZV_ID: elasticPolicy.rdzvId,
      PET_RDZV_CONF:
        elasticPolicy.rdzvConf?.map(({ key = '', value = '' }) => `${key}=${value}`).join(',') || undefined,
      PET_STANDALONE: elasticPolicy.standalone ? 1 : undefined,
    }),
  };
}

function jaxVariables({ chosen, nodes }: SourceJob): Variables {
  return {
    COORDINATOR_ADDRESS: hostOf(0),
    COORDINATOR_PORT: chosen.port,
    NUM_PROCESSES: nodes,
    PROCESS_ID: INDEX,
  };
}

function xgboostVariables(job: SourceJob): Variables {
  const worker = groupOf(job, 'Worker');
  return {
    MASTER_ADDR: hostOf(0),
    MASTER_PORT: groupOf(job, 'Master')?.port,
    WORLD_SIZE: job.nodes,
    RANK: INDEX,
    ...(worker && {
      WORKER_ADDRS: Array.from({ length: worker.replicas }, (_, index) => hostOf(index + 1)).join(','),
      WORKER_PORT: worker.port,
    }),
  };
}
