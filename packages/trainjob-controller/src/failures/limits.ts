// How a runtime's limits on retries and `muster/backoff-limit` go together. The engine applies the annotation, as the
// job's `runPolicy.backoffLimit`, to every retry. This file says when the runtime's own limits hold as well.

import { readJobDefaults, RunPolicyDefault } from '@muster/crd-schema';
import type { JobContext } from '@muster/training-job-controller/engine';
import { leadOf } from '../groups.ts';
import type { ResolvedJob } from '../resolve/resolved-job.ts';
import { resolvedOf } from '../resolved-of.ts';

/** For a job that asks for whole-job restarts and has no `muster/backoff-limit`, so that it does not restart for ever. */
export function defaultRestartLimit(resolved: ResolvedJob): number | undefined {
  return resolved.failurePolicy?.maxRestarts || leadOf(resolved)?.backoffLimit;
}

/**
 * Whether the annotation takes the place of the limit that would end the job. A default of the namespace or the
 * installation only adds a limit, so that it cannot make a job retry whose runtime says not to.
 */
function replacesRuntimesLimit({ job, record }: JobContext): boolean {
  const { values } = readJobDefaults({ ...record.defaults?.runtime, ...job.annotations });
  return job.policy.restartScope === 'job' || RunPolicyDefault.backoffLimit in values;
}

/** Whether a Job fails at its own `backoffLimit`. Under a `failurePolicy` that only leads to a restart, and so always holds. */
export function hasLimitsPerJob(context: JobContext): boolean {
  return resolvedOf(context.job).failurePolicy !== undefined || !replacesRuntimesLimit(context);
}

/** How often the `failurePolicy` may restart the job. */
export function restartLimitOf(context: JobContext): number {
  const { backoffLimit = Infinity } = context.job.runPolicy;
  const { maxRestarts = 0 } = resolvedOf(context.job).failurePolicy ?? {};
  return replacesRuntimesLimit(context) ? backoffLimit : Math.min(maxRestarts, backoffLimit);
}
