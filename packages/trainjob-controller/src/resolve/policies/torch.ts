import type { EnvVar } from '@muster/kubernetes-api/core/v1';
import type { TargetedChange } from '../container-changes.ts';
import { envVars, POD_INDEX, RENDEZVOUS_PORT, type TrainerPolicy, type Training } from '../policy.ts';

export const torch: TrainerPolicy = (training) => ({
  port: RENDEZVOUS_PORT,
  env: [...(training.trainer.env ?? []), ...rankEnv(training), ...masterEnv(training)],
});

/** The same variables for the other containers that the runtime names, such as a check that runs before the trainer. */
export function injectedEnv(training: Training): TargetedChange[] {
  const env = [...rankEnv(training), ...masterEnv(training)];
  return (training.mlPolicy?.torch?.envInjection?.targets ?? []).flatMap(({ jobName, containerNames }) =>
    containerNames.map((container) => ({ replicatedJob: jobName, container, env })),
  );
}

/** With `auto`, torchrun starts one process for each GPU. Without GPUs it would count the whole machine's CPUs. */
export const processesPerNode = ({ trainer, gpus, cpus }: Training): number | 'auto' =>
  trainer.numProcPerNode ?? (gpus > 0 ? 'auto' : Math.max(cpus, 1));

export const rankEnv = (training: Training): EnvVar[] =>
  envVars({
    PET_NNODES: training.nodes,
    PET_NPROC_PER_NODE: processesPerNode(training),
    PET_NODE_RANK: POD_INDEX,
  });

const masterEnv = ({ firstHost }: Training): EnvVar[] =>
  envVars({ PET_MASTER_ADDR: firstHost, PET_MASTER_PORT: RENDEZVOUS_PORT });
