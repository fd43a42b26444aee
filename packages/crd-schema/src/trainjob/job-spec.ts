import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import * as z from 'zod';
import { embedded } from '../schema/embedded.ts';
import { int32, longCount, time } from '../schema/scalars.ts';
import { MANAGED_BY_MULTIKUEUE, MAX_CONTAINERS } from '../training/spec.ts';
import { atomicList, keyedList, objectName, templateMetadata } from './fields.ts';
import { MAX_REPLICATED_JOBS, type TrainJobStatus } from './job-status.ts';
import { MANAGED_BY_TRAINER, TRAINER_GROUP } from './names.ts';

const env = keyedList(embedded('EnvVar'), 'name', 128);
const words = atomicList(z.string().max(1_048_576), 128);

const runtimeRef = z.object({
  name: objectName().describe("The runtime's name."),
  apiGroup: z
    .string()
    .max(253)
    .meta({ default: TRAINER_GROUP, description: `Only ${TRAINER_GROUP} is supported.` })
    .optional(),
  kind: z
    .string()
    .max(253)
    .meta({
      default: 'ClusterTrainingRuntime',
      description: "ClusterTrainingRuntime, or TrainingRuntime for one in the job's namespace.",
    })
    .optional(),
});

const trainer = z
  .object({
    image: z.string().max(500).describe("Replaces the image of the runtime's trainer container."),
    command: words.describe("Replaces that container's command."),
    args: words.describe("Replaces that container's arguments."),
    env: env.describe("Variables for that container. They replace the runtime's of the same name."),
    numNodes: int32().describe("How many pods train. Default: the runtime's mlPolicy.numNodes, or 1."),
    numProcPerNode: int32().describe(
      'How many processes train in each pod, for torch and MPI. Default: one for each GPU.',
    ),
    resourcesPerNode: embedded('ResourceRequirements').describe(
      "That container's requests and limits. They replace the runtime's, resource by resource.",
    ),
  })
  .partial();

const initializerOf = (what: string) =>
  z
    .object({
      storageUri: z
        .string()
        .max(2048)
        .describe(`Where the ${what} is, such as hf://owner/name or s3://bucket/path.`),
      env: env.describe("Variables for the initializer's container."),
      secretRef: embedded('LocalObjectReference').describe(
        "A Secret in the job's namespace, whose keys become variables of that container.",
      ),
    })
    .partial()
    .describe(`Settings for the runtime's ${what}-initializer.`);

const containerPatch = z.object({
  name: objectName().describe('A container of the runtime.'),
  env: env
    .describe('Merged by name. Not for the trainer or an initializer, which have their own field.')
    .optional(),
  volumeMounts: keyedList(embedded('VolumeMount'), 'name', 128).describe('Merged by mountPath.').optional(),
  securityContext: embedded('SecurityContext').describe('Merged field by field.').optional(),
});
const containerPatches = keyedList(containerPatch, 'name', MAX_CONTAINERS).describe('Merged by name.');

const podSpecPatch = z
  .object({
    serviceAccountName: z.string().max(253).describe("Replaces the runtime's."),
    volumes: keyedList(embedded('Volume'), 'name', 128).describe('Merged by name.'),
    initContainers: containerPatches,
    containers: containerPatches,
    imagePullSecrets: keyedList(embedded('LocalObjectReference'), 'name', 64).describe('Merged by name.'),
    securityContext: embedded('PodSecurityContext').describe('Merged field by field.'),
    nodeSelector: z.record(z.string(), z.string()).describe('Merged by key.'),
    affinity: embedded('Affinity').describe('Merged field by field. Its lists are replaced.'),
    tolerations: atomicList(embedded('Toleration'), 128).describe("Replaces the runtime's whole list."),
    schedulingGates: keyedList(embedded('PodSchedulingGate'), 'name', 16).describe('Merged by name.'),
    terminationGracePeriodSeconds: longCount().describe("Replaces the runtime's."),
  })
  .partial();
export type PodSpecPatch = z.infer<typeof podSpecPatch>;

/** The shape that each level of a template has, from the JobSet down to the pod. */
const templatePatch = <Spec extends z.ZodType>(of: string, spec: Spec) =>
  z
    .object({ metadata: templateMetadata.describe(`Labels and annotations to add to the ${of}.`), spec })
    .partial()
    .describe(`Changes to the ${of}.`);

const replicatedJobPatch = z.object({
  name: objectName().describe('A replicated job of the runtime.'),
  template: templatePatch(
    'Job template',
    z.object({ template: templatePatch('pod template', podSpecPatch) }).partial(),
  ).optional(),
});
export type ReplicatedJobPatch = z.infer<typeof replicatedJobPatch>;

const runtimePatch = z.object({
  manager: objectName().describe('Who owns this patch, as a path with a domain: example.com/team.'),
  time: time().describe('When the patch was last changed. It has no effect.').optional(),
  trainingRuntimeSpec: z
    .object({
      template: templatePatch(
        "runtime's template",
        z
          .object({
            replicatedJobs: keyedList(replicatedJobPatch, 'name', MAX_REPLICATED_JOBS).describe(
              'Merged by name.',
            ),
          })
          .partial(),
      ),
    })
    .partial()
    .describe("The changes, in the shape of the runtime's spec.")
    .optional(),
});
export type RuntimePatch = z.infer<typeof runtimePatch>;

export const trainJobSpec = z
  .object({
    runtimeRef: runtimeRef.describe(
      'The runtime that gives the job its pod templates. The job keeps a copy from when it is first seen. It cannot be changed.',
    ),
    trainer: trainer.describe('What to train with. It cannot be changed.').optional(),
    initializer: z
      .object({ dataset: initializerOf('dataset'), model: initializerOf('model') })
      .partial()
      .describe('What to download before training. It cannot be changed.')
      .optional(),
    runtimePatches: keyedList(runtimePatch, 'manager', 16)
      .describe(
        'Changes to the runtime for this job, applied in order. They can be edited only while the job is suspended.',
      )
      .optional(),
    // Through `meta`, so that the API server applies the default and the type keeps the field optional.
    suspend: z
      .boolean()
      .meta({
        default: false,
        description:
          'While true the job has no running pods. Resuming builds them afresh, with the current patches.',
      })
      .optional(),
    activeDeadlineSeconds: longCount()
      .min(1)
      .meta({
        type: 'integer',
        format: 'int64',
        description:
          'Fail the job this long after it is created or resumed. It cannot be changed. Default: no deadline.',
      })
      .optional(),
    managedBy: z
      .enum([MANAGED_BY_TRAINER, MANAGED_BY_MULTIKUEUE])
      .meta({
        default: MANAGED_BY_TRAINER,
        description: 'The controller that runs the job: this operator or MultiKueue. It cannot be changed.',
      })
      .optional(),
  })
  .describe('The runtime to use, and what this job changes in it.');
export type TrainJobSpec = z.infer<typeof trainJobSpec>;

export interface TrainJobObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
  spec?: TrainJobSpec;
  status?: TrainJobStatus;
}
