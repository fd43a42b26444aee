import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import * as z from 'zod';
import { embedded } from '../schema/embedded.ts';
import { count, longCount } from '../schema/scalars.ts';
import type { JobStatus } from './status.ts';

export const MANAGED_BY_OPERATOR = 'kubeflow.org/training-operator';
export const MANAGED_BY_MPI_OPERATOR = 'kubeflow.org/mpi-operator';
export const MANAGED_BY_MULTIKUEUE = 'kueue.x-k8s.io/multikueue';

/** The most replicas that one job may have, over all its types. */
export const MAX_REPLICAS = 20_000;

// The API server takes rules that loop over replica types or containers only if both are bounded.
export const MAX_REPLICA_TYPES = 8;
export const MAX_CONTAINERS = 64;

export const RESTART_POLICIES = ['Always', 'OnFailure', 'Never', 'ExitCode'] as const;
export type RestartPolicy = (typeof RESTART_POLICIES)[number];

export const cleanPodPolicy = z.enum(['All', 'Running', 'None']);
export type CleanPodPolicy = z.infer<typeof cleanPodPolicy>;

const schedulingPolicy = z
  .object({
    minAvailable: count().describe('How many pods must fit before any is placed. Default: all of them.'),
    queue: z.string().describe('The Volcano queue to wait in. It cannot be changed.'),
    minResources: z
      .record(z.string(), embedded('Quantity'))
      .describe('What must be free for the gang to start. Default: the requests of minAvailable pods.'),
    priorityClass: z.string().describe("The PriorityClass of the job's Volcano PodGroup."),
    scheduleTimeoutSeconds: count().describe('How long scheduler-plugins waits to place the whole gang.'),
  })
  .partial();
export type SchedulingPolicy = z.infer<typeof schedulingPolicy>;

/** The `runPolicy` field, which the spec of every kind has. */
export const runPolicy = z
  .object({
    cleanPodPolicy: cleanPodPolicy.describe(
      'Which pods to delete when the job ends: All, those still Running or pending, or None (the default).',
    ),
    ttlSecondsAfterFinished: count().describe('Delete the job this long after it ends. Default: keep it.'),
    activeDeadlineSeconds: longCount().describe(
      'Fail the job this long after it starts or resumes. Default: no deadline.',
    ),
    backoffLimit: count().describe(
      'How many container restarts and pod replacements to allow before the job fails. Default: no limit.',
    ),
    // Through `meta`, so that the API server applies the default and the type keeps the field optional.
    suspend: z.boolean().meta({
      default: false,
      description: 'While true the job has no pods. Resuming builds them afresh from the current templates.',
    }),
    managedBy: z
      .enum([MANAGED_BY_OPERATOR, MANAGED_BY_MULTIKUEUE])
      .describe(
        'The controller that runs the job: this operator (the default) or MultiKueue. It cannot be changed.',
      ),
    schedulingPolicy: schedulingPolicy.describe('Settings for the gang scheduler, if the operator uses one.'),
  })
  .partial()
  .describe('When the job runs, when it fails for good, and when it is cleaned up.')
  .optional();
export type RunPolicy = NonNullable<z.infer<typeof runPolicy>>;

export const replicaSpec = z
  .object({
    replicas: count().describe('How many pods of this type to run. Default: 1, but 0 for MPIJob workers.'),
    restartPolicy: z
      .enum([...RESTART_POLICIES, ''])
      .describe(
        'What a failure leads to. Always and OnFailure retry. Never fails the job. ExitCode retries after an ' +
          "exit code of 128 or more, and otherwise fails the job. It overrides the template's restartPolicy.",
      ),
    template: embedded('PodTemplateSpec').describe(
      'The pod to run for each replica. For its fields, see: kubectl explain podtemplate.template',
    ),
  })
  .partial();
export type ReplicaSpec = z.infer<typeof replicaSpec>;
export type ReplicaSpecs = Record<string, ReplicaSpec>;

/** The field that maps replica types to their pods. */
export function replicaSpecs(
  description: string,
  entry: z.ZodType<ReplicaSpec> = replicaSpec,
): z.ZodType<ReplicaSpecs> {
  return z.record(z.string(), entry).meta({ description, maxProperties: MAX_REPLICA_TYPES });
}

/** What the specs of all kinds share. */
export interface JobSpec {
  runPolicy?: RunPolicy;
}

export interface TrainingJob<Spec extends JobSpec = JobSpec> {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
  spec?: Spec;
  status?: JobStatus;
}
