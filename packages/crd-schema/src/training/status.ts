import * as z from 'zod';
import { embedded } from '../schema/embedded.ts';
import { count, openEnum, time } from '../schema/scalars.ts';

export type JobConditionType = 'Created' | 'Running' | 'Restarting' | 'Suspended' | 'Succeeded' | 'Failed';

const jobCondition = z.object({
  type: openEnum<JobConditionType>().describe(
    'Created, Running, Restarting, Suspended, Succeeded or Failed.',
  ),
  status: openEnum<'True' | 'False' | 'Unknown'>().describe('True, False or Unknown.'),
  reason: z.string().describe('The cause in one word, for programs.').optional(),
  message: z.string().describe('The cause in a sentence, for people.').optional(),
  lastUpdateTime: time().describe('When this entry was last written.').optional(),
  lastTransitionTime: time().describe('When its status last changed.').optional(),
});
export type JobCondition = z.infer<typeof jobCondition>;

const replicaStatus = z
  .object({
    active: count().describe('Pods that are running.'),
    succeeded: count().describe('Pods that have succeeded.'),
    failed: count().describe('Pods that have failed.'),
    selector: z.string().describe('A label selector for these pods, which autoscalers read.'),
    labelSelector: embedded('LabelSelector').describe('Never set. Use selector.'),
  })
  .partial();
export type ReplicaStatus = z.infer<typeof replicaStatus>;

export const jobStatus = z
  .object({
    conditions: z.array(jobCondition).describe('What has happened to the job. The last entry is its state.'),
    replicaStatuses: z.record(z.string(), replicaStatus).describe('Pod counts for each replica type.'),
    startTime: time().describe('When the job started or last resumed.'),
    completionTime: time().describe('When the job succeeded or failed.'),
    lastReconcileTime: time().describe('Set while the job waits for its gang to be admitted.'),
  })
  .partial()
  .describe('The state of the job. Its controller writes this.');
export type JobStatus = z.infer<typeof jobStatus>;
