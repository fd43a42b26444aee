import { type FieldError, formatFieldErrors, validateJob } from '@muster/crd-schema';
import type { Framework } from './framework.ts';
import type { Job } from './job.ts';
import type { CachedJob } from './job-source.ts';
import { sizeErrors } from './size.ts';

/** The message must fit into a condition, however many errors the job has. */
const ERRORS_SHOWN = 10;

export interface Validated {
  /** The job, which is no longer `isBuildable` if the errors make its replica counts unsafe to act on. */
  readonly job: Job;
  /** All that is wrong with it, as one message. */
  readonly problems?: string | undefined;
}

/** Validates a stored job. No webhook or CRD rule need have seen it, so the controller cannot skip this. */
export function validate(framework: Framework, cached: CachedJob, job: Job): Validated {
  const { kind } = framework;
  const { metadata, annotations, spec } = cached;
  const manifest = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { name: metadata.name, annotations },
    spec,
  };
  const tooLarge = sizeErrors(framework, job);
  const errors = [...tooLarge, ...(cached.errors ?? validateJob(kind, manifest, { stored: true }).errors)];
  if (errors.length === 0) return { job };

  // With zero lead replicas, "all lead replicas have succeeded" is true at once, so the job would be marked Succeeded.
  const hasNoLead = job.group(framework.lead(job))?.replicas === 0;
  return {
    job: tooLarge.length > 0 || hasNoLead ? { ...job, isBuildable: false } : job,
    problems: summarizeErrors(errors),
  };
}

export function summarizeErrors(errors: readonly FieldError[]): string {
  const more = errors.length > ERRORS_SHOWN ? `; and ${errors.length - ERRORS_SHOWN} more` : '';
  return formatFieldErrors(errors.slice(0, ERRORS_SHOWN)) + more;
}
