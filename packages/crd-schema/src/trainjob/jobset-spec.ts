// A runtime describes its pods as a JobSet of Jobs. Muster makes neither object, and runs the pods that they would run.

import * as z from 'zod';
import { embedded } from '../schema/embedded.ts';
import { count, int32, int64 } from '../schema/scalars.ts';
import { atomicList, keyedList, templateMetadata } from './fields.ts';

const UNSUPPORTED = 'Not supported.';
const UNUSED = 'Has no effect.';

const names = atomicList(z.string());
const integer = () => z.number().meta({ type: 'integer' });

const podFailureRule = z.object({
  action: z.string().describe('FailJob, Ignore (the failure is not counted) or Count.'),
  onExitCodes: z
    .object({
      containerName: z.string().describe('The container to look at. Default: all of them.').optional(),
      operator: z.string().describe('In or NotIn.'),
      values: z
        .array(int32())
        .meta({ 'x-kubernetes-list-type': 'set', description: 'Exit codes, in rising order.' }),
    })
    .describe("Matches by a container's exit code. An exit code of 0 never matches.")
    .optional(),
  onPodConditions: atomicList(
    z.object({
      type: z.string().describe('Such as DisruptionTarget.'),
      status: z.string().describe('Default: True.').optional(),
    }),
  )
    .describe('Matches a pod with any of these conditions.')
    .optional(),
});
export type PodFailureRule = z.infer<typeof podFailureRule>;

const jobSpec = z
  .object({
    template: embedded('PodTemplateSpec').describe(
      'The pod to run for each index. For its fields, see: kubectl explain podtemplate.template',
    ),
    parallelism: int32().describe(
      'How many pods each replica has. The trainer has numNodes instead. Default: 1.',
    ),
    completions: int32().describe('Has no effect: it is always the number of pods.'),
    completionMode: z.string().describe('Only Indexed is supported.'),
    backoffLimit: int32().describe('How many failures a replica may have before it fails. Default: 6.'),
    activeDeadlineSeconds: int64().describe(
      'Fail a replica this long after it starts. Default: no deadline.',
    ),
    podFailurePolicy: z
      .object({ rules: atomicList(podFailureRule).describe('The first rule that matches decides.') })
      .describe('What a failed pod leads to. It needs the restartPolicy Never.'),
    podReplacementPolicy: z.string().describe('Has no effect: a pod is replaced only once it has stopped.'),
    backoffLimitPerIndex: int32().describe(UNSUPPORTED),
    maxFailedIndexes: int32().describe(UNSUPPORTED),
    managedBy: z.string().describe(UNSUPPORTED),
    successPolicy: z
      .object({
        rules: atomicList(z.object({ succeededCount: int32(), succeededIndexes: z.string() }).partial()),
      })
      .describe(UNSUPPORTED),
    manualSelector: z.boolean().describe(UNUSED),
    selector: embedded('LabelSelector').describe(UNUSED),
    suspend: z.boolean().describe("Has no effect. Use the TrainJob's suspend."),
    ttlSecondsAfterFinished: int32().describe(UNUSED),
  })
  .partial()
  .required({ template: true });

const dependency = z.object({
  name: z.string().describe('A replicated job that is earlier in the list.'),
  status: z.enum(['Ready', 'Complete']).describe('What all of its replicas must be.'),
});

const replicatedJob = z.object({
  name: z.string().describe("It is part of each pod's name."),
  groupName: z
    .string()
    .meta({ default: 'default', description: 'Replicated jobs of one group are numbered together.' })
    .optional(),
  replicas: int32()
    .meta({
      type: 'integer',
      format: 'int32',
      default: 1,
      description: 'How many copies of this set of pods to run.',
    })
    .optional(),
  dependsOn: keyedList(dependency, 'name', 5)
    .describe('What to wait for before any pod is created.')
    .optional(),
  template: z
    .object({ metadata: templateMetadata, spec: jobSpec })
    .partial()
    .describe('One replica, written as the template of an Indexed Job.'),
});
export type ReplicatedJobSpec = z.infer<typeof replicatedJob>;

const failureRule = z.object({
  name: z.string().describe('Identifies the rule in messages.'),
  action: z
    .enum([
      'FailJobSet',
      'RestartJobSet',
      'RestartJobSetAndIgnoreMaxRestarts',
      'RestartJob',
      'RestartJobAndIgnoreMaxRestarts',
    ])
    .describe('What to do. RestartJob and RestartJobAndIgnoreMaxRestarts are not supported.'),
  onJobFailureReasons: z.array(z.string()).describe('Such as BackoffLimitExceeded. Default: any.').optional(),
  onJobFailureMessagePatterns: z
    .array(z.string())
    .describe('RE2 regular expressions, of which one must match the message. Default: any message.')
    .optional(),
  targetReplicatedJobs: names.describe('The replicated jobs that the rule is for. Default: all.').optional(),
});

const failurePolicy = z
  .object({
    maxRestarts: int32().describe('How many times the whole job may restart. Default: 0.'),
    restartStrategy: z.enum(['Recreate', 'BlockingRecreate', 'InPlaceRestart']).meta({
      default: 'Recreate',
      description: 'InPlaceRestart is not supported. Use the annotation muster/restart-strategy: in-place.',
    }),
    rules: z
      .array(failureRule)
      .describe('The first rule that matches decides. If none does, the job restarts.'),
  })
  .partial();
export type JobSetFailurePolicy = z.infer<typeof failurePolicy>;

const claimTemplate = z
  .object({
    apiVersion: z.string(),
    kind: z.string(),
    metadata: templateMetadata,
    spec: embedded('PersistentVolumeClaimSpec'),
    // Go clients always send it.
    status: z.object({}).meta({ 'x-kubernetes-preserve-unknown-fields': true, description: UNUSED }),
  })
  .partial();

const volumeClaimPolicy = z
  .object({
    templates: atomicList(claimTemplate, 50).describe(
      'Each becomes the claim <name>-<job>, and a volume in the pods that mount that name.',
    ),
    retentionPolicy: z
      .object({
        whenDeleted: z
          .enum(['Delete', 'Retain'])
          .meta({ default: 'Delete', description: 'What becomes of the claims when the job is deleted.' }),
      })
      .partial()
      .describe('How long the claims last.'),
  })
  .partial();

export const jobSetSpec = z
  .object({
    replicatedJobs: keyedList(replicatedJob, 'name').describe('The sets of pods that a job has.'),
    network: z
      .object({
        enableDNSHostnames: z.boolean().describe('Whether pods can reach each other by name. Default: true.'),
        subdomain: z.string().describe("The name of the job's headless Service. Default: the job's name."),
        publishNotReadyAddresses: z
          .boolean()
          .describe('Whether a name resolves before its pod is ready. Default: true.'),
      })
      .partial()
      .describe('How pods find each other.'),
    successPolicy: z
      .object({
        operator: z.enum(['All', 'Any']).describe('Whether all of the replicas must succeed, or one.'),
        targetReplicatedJobs: names.describe('The replicated jobs that count. Default: all.').optional(),
      })
      .describe('When the job is complete. Default: when every pod has succeeded.'),
    failurePolicy: failurePolicy.describe('What a failed replica leads to. Default: the job fails.'),
    startupPolicy: z
      .object({
        startupPolicyOrder: z
          .enum(['AnyOrder', 'InOrder'])
          .describe('With InOrder, each replicated job waits until the one before it is ready.'),
      })
      .describe('The order in which replicated jobs start. dependsOn can say more.'),
    coordinator: z
      .object({
        replicatedJob: z.string().describe('Its replicated job.'),
        jobIndex: integer().describe('Its replica. Default: 0.').optional(),
        podIndex: integer().describe('Its index in that replica. Default: 0.').optional(),
      })
      .describe(
        'A pod whose address every pod gets as the label and annotation jobset.sigs.k8s.io/coordinator.',
      ),
    volumeClaimPolicies: atomicList(volumeClaimPolicy, 50).describe(
      'Claims to create for each job, which its pods share.',
    ),
    managedBy: z.string().describe(UNSUPPORTED),
    suspend: z.boolean().describe("Has no effect. Use the TrainJob's suspend."),
    ttlSecondsAfterFinished: count().describe(
      "Delete the job's pods this long after it ends. The TrainJob stays.",
    ),
  })
  .partial();
export type JobSetSpec = z.infer<typeof jobSetSpec>;
