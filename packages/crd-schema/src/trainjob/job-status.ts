import * as z from 'zod';
import { count, longCount, openEnum, time } from '../schema/scalars.ts';
import { atomicList, keyedList, objectName } from './fields.ts';

/** The status has an entry for each replicated job, and Trainer's CRD allows it this many. */
export const MAX_REPLICATED_JOBS = 100;

export type TrainJobConditionType = 'Suspended' | 'Complete' | 'Failed';

const condition = z.object({
  type: openEnum<TrainJobConditionType>().meta({
    type: 'string',
    maxLength: 316,
    description: 'Suspended, Complete or Failed.',
  }),
  status: z.enum(['True', 'False', 'Unknown']).describe('True, False or Unknown.'),
  reason: z
    .string()
    .min(1)
    .max(1024)
    .regex(/^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$/)
    .describe('The cause in one word, for programs.'),
  message: z.string().max(32_768).describe('The cause in a sentence, for people.'),
  lastTransitionTime: time().describe('When its status last changed.'),
  observedGeneration: longCount().describe('The generation of the job that this describes.').optional(),
});
export type TrainJobCondition = z.infer<typeof condition>;

const replicatedJobStatus = z.object({
  name: objectName().describe('The replicated job.'),
  ready: count().describe('Replicas that have not finished, and whose pods are all ready or have succeeded.'),
  succeeded: count().describe('Replicas whose pods have all succeeded.'),
  failed: count().describe('Replicas that have failed.'),
  active: count().describe('Replicas with a pod that has not stopped.'),
  suspended: count().describe('Replicas that are suspended.'),
});
export type ReplicatedJobStatus = z.infer<typeof replicatedJobStatus>;

const metricText = z.string().min(1).max(64);

const trainerStatus = z
  .object({
    progressPercentage: count(100).describe('How much of the training is done.'),
    estimatedRemainingSeconds: count().describe('How long the rest is expected to take.'),
    metrics: atomicList(z.object({ name: metricText, value: metricText }), 256).describe(
      'The latest value of each metric.',
    ),
    lastUpdatedTime: time().describe('When the training program reported this. Required.'),
  })
  .partial();

export const trainJobStatus = z
  .object({
    conditions: keyedList(condition, 'type', 8).describe(
      'Whether the job is suspended or has ended. A job that is starting or running has none.',
    ),
    jobsStatus: keyedList(replicatedJobStatus, 'name', MAX_REPLICATED_JOBS).describe(
      'The state of each replicated job. The numbers count its replicas, each of which may be many pods.',
    ),
    trainerStatus: trainerStatus.describe(
      'Progress, as the training program reports it. Muster never writes this.',
    ),
  })
  .partial()
  .describe('The state of the job. Its controller writes this.');
export type TrainJobStatus = z.infer<typeof trainJobStatus>;
