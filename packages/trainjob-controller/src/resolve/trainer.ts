import {
  cpusOf,
  gpusOf,
  isTorchtuneCommand,
  mergeResources,
  type RuntimeSpec,
  type TrainJobObject,
} from '@muster/crd-schema';
import { podHostname } from './addresses.ts';
import { type ContainerChange, containerOf, type TargetedChange } from './container-changes.ts';
import { jax } from './policies/jax.ts';
import { mpi } from './policies/mpi.ts';
import { plain } from './policies/plain.ts';
import { injectedEnv, torch } from './policies/torch.ts';
import { torchtune } from './policies/torchtune.ts';
import { xgboost } from './policies/xgboost.ts';
import { NODE, type TrainerPolicy, type Training } from './policy.ts';
import type { ReplicatedJob } from './resolved-job.ts';

const isTrainer = ({ step }: ReplicatedJob): boolean => step === 'trainer';

export function trainingOf(
  { metadata: { name = '' } = {}, spec }: TrainJobObject,
  { mlPolicy }: RuntimeSpec,
  { replicatedJobs, subdomain }: Pick<Training, 'replicatedJobs' | 'subdomain'>,
): Training {
  const { runtimeRef, trainer = {} } = spec ?? {};
  const step = replicatedJobs.find(isTrainer);
  // Under MPI the trainer step is the launcher, and the first of it and the nodes stands for both.
  const node = mlPolicy?.mpi ? replicatedJobs.find((job) => isTrainer(job) || job.name === NODE) : step;
  const resources = mergeResources(containerOf(node, NODE)?.resources, trainer.resourcesPerNode);
  return {
    name,
    subdomain,
    runtimeName: runtimeRef?.name ?? '',
    mlPolicy,
    trainer,
    runtimeCommand: containerOf(step, NODE)?.command ?? [],
    replicatedJobs,
    nodes: step?.podsPerJob ?? 1,
    firstHost: `${podHostname(name, step?.name ?? NODE)}.${subdomain}`,
    gpus: gpusOf(resources),
    cpus: cpusOf(resources),
  };
}

/** What the job's `trainer` and the runtime's ML policy set, in order. The job's variables come last, so they win. */
export function trainerChanges(training: Training): TargetedChange[] {
  const { replicatedJobs, mlPolicy, trainer } = training;
  const { image, command, args, env, resourcesPerNode } = trainer;
  const trainers = replicatedJobs.filter(isTrainer);
  const nodes = replicatedJobs.filter(
    (job) => isTrainer(job) || (job.name === NODE && mlPolicy?.mpi?.runLauncherAsNode),
  );
  const resources = (job: ReplicatedJob) =>
    mergeResources(containerOf(job, NODE)?.resources, resourcesPerNode);
  const replace = {
    ...(image !== undefined && { image }),
    ...(command && { command }),
    ...(args && { args }),
  };
  return [
    // Kueue counts quota as Trainer does, which leaves `resourcesPerNode` out if the runtime has no `mlPolicy`.
    ...(mlPolicy && resourcesPerNode ? nodes : []).map((job) =>
      on(job, { replace: { resources: resources(job) } }),
    ),
    ...trainers.map((job) => on(job, { replace })),
    ...trainers.slice(0, 1).map((job) => on(job, policyOf(training)(training))),
    ...(mlPolicy?.mpi ? mpi(training) : injectedEnv(training)),
    ...nodes.map((job) => on(job, { env })),
  ];
}

const on = ({ name }: ReplicatedJob, change: ContainerChange): TargetedChange => ({
  ...change,
  replicatedJob: name,
  container: NODE,
});

function policyOf({ mlPolicy, trainer }: Training): TrainerPolicy {
  if (mlPolicy?.torch) return isTorchtuneCommand(trainer.command) ? torchtune : torch;
  if (mlPolicy?.jax) return jax;
  return mlPolicy?.xgboost ? xgboost : plain;
}
