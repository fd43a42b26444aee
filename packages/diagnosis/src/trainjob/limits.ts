import { RunPolicyDefault, TrainingAnnotation } from '@muster/crd-schema';
import type { Cause } from '../finding.ts';
import type { Facts } from '../job/facts.ts';
import { runtimeTitleOf } from './runtime.ts';

export interface RuntimeLimit {
  readonly cause: Cause;
  /** A clause that says how to raise it. */
  readonly remedy: string;
}

/** The limit in its runtime that ended a TrainJob, if one did. Only the message of the Failed condition tells which. */
export function runtimeLimitOf({ trainJob, job, policy, history }: Facts): RuntimeLimit | undefined {
  if (!trainJob) return undefined;
  const runtime = runtimeTitleOf(trainJob.object);
  const limit = history.at(-1)?.limit ?? '';
  const wholeJob = `the annotations ${TrainingAnnotation.restartScope}: job and ${RunPolicyDefault.backoffLimit}`;
  if (limit.includes(', and the job may restart ')) {
    const remedy =
      policy.restartScope === 'job'
        ? `create the job again with a higher ${RunPolicyDefault.backoffLimit} annotation`
        : `raise failurePolicy.maxRestarts in ${runtime}, or give the job ${wholeJob}`;
    return { cause: 'BackoffLimitExceeded', remedy };
  }
  // The limits of the job as a whole are told of "it", and those of a replicated job by the name of its Job.
  if (!limit.startsWith(`${job.metadata.name}-`)) return undefined;
  if (limit.includes(' has passed its activeDeadlineSeconds'))
    return {
      cause: 'DeadlineExceeded',
      remedy: `raise activeDeadlineSeconds in the Job template of ${runtime}`,
    };
  if (!limit.includes(' has reached its backoff limit')) return undefined;
  const remedy = `raise backoffLimit in the Job template of ${runtime}, or have all ranks restart together with ${wholeJob}`;
  return { cause: 'BackoffLimitExceeded', remedy };
}
