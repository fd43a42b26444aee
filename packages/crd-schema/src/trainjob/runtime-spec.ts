import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import * as z from 'zod';
import { int32 } from '../schema/scalars.ts';
import { keyedList, objectName, templateMetadata } from './fields.ts';
import { jobSetSpec } from './jobset-spec.ts';

const int32WithDefault = (value: number, description: string) =>
  int32().meta({ type: 'integer', format: 'int32', default: value, description });

const envInjectionTarget = z.object({
  jobName: objectName().describe('A replicated job.'),
  containerNames: z.array(z.string().max(63)).min(1).meta({
    'x-kubernetes-list-type': 'set',
    maxItems: 8,
    description: 'Containers or init containers of its pods, other than node.',
  }),
});

const torch = z
  .object({
    envInjection: z
      .object({
        targets: keyedList(envInjectionTarget, 'jobName', 16).describe('The containers, by replicated job.'),
      })
      .partial()
      .describe('Other containers that get the PET_ variables.'),
  })
  .partial();

const mpi = z
  .object({
    numProcPerNode: int32WithDefault(
      1,
      'Slots for each host. With 1, a pod that has several GPUs gets one for each.',
    ),
    mpiImplementation: z
      .enum(['OpenMPI', ''])
      .meta({ default: 'OpenMPI', description: 'Only OpenMPI is supported.' }),
    sshAuthMountPath: z
      .string()
      .max(4096)
      .meta({ default: '/root/.ssh', description: "Where the job's SSH keys are mounted." }),
    runLauncherAsNode: z
      .boolean()
      .meta({ default: false, description: 'Whether the launcher trains too, as one of numNodes.' }),
  })
  .partial();

const mlPolicy = z
  .object({
    numNodes: int32().describe('How many pods train, unless the job says. Default: 1.'),
    torch: torch.describe('Sets the PET_ variables that torchrun reads.'),
    mpi: mpi.describe('Gives the replicated jobs launcher and node a hostfile and SSH keys.'),
    jax: z.object({}).describe('Sets the JAX_ variables for jax.distributed.initialize.'),
    xgboost: z.object({}).describe("Sets the DMLC_ variables that XGBoost's collective reads."),
    flux: z
      .object({ numProcPerNode: int32WithDefault(1, 'Not supported.') })
      .partial()
      .describe('Not supported.'),
  })
  .partial();

const networkTopology = z
  .object({
    mode: z
      .enum(['hard', 'soft'])
      .meta({ default: 'hard', description: 'Whether the limit is required or preferred.' }),
    highestTierAllowed: z.number().meta({
      type: 'integer',
      default: 1,
      description: "The highest tier of the network that the job's pods may span.",
    }),
  })
  .partial();

const podGroupPolicy = z
  .object({
    coscheduling: z
      .object({
        scheduleTimeoutSeconds: int32WithDefault(60, 'How long the scheduler waits to place the whole gang.'),
      })
      .partial()
      .describe('Creates a PodGroup of scheduler-plugins.'),
    volcano: z
      .object({ networkTopology: networkTopology.describe('How close to each other the pods must be.') })
      .partial()
      .describe('Creates a PodGroup of Volcano.'),
  })
  .partial();

export const runtimeSpec = z
  .object({
    mlPolicy: mlPolicy.describe(
      'The framework to set the pods up for: at most one of torch, mpi, jax and xgboost.',
    ),
    podGroupPolicy: podGroupPolicy.describe(
      'The gang scheduler to use. The pod templates must set its schedulerName.',
    ),
    template: z
      .object({ metadata: templateMetadata, spec: jobSetSpec })
      .partial()
      .describe("A job's pods, written as the template of a JobSet."),
  })
  .partial()
  .describe('What each TrainJob that names this runtime starts from.');
export type RuntimeSpec = z.infer<typeof runtimeSpec>;

/** A TrainingRuntime or a ClusterTrainingRuntime. */
export interface RuntimeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
  spec?: RuntimeSpec;
}
