import { type FieldError, runtimeKindOf, type TrainJobObject, validateTrainJob } from '@muster/crd-schema';
import { summarizeErrors } from '@muster/training-job-controller/engine';
import type { CheckedRuntime } from './runtimes/checked-runtime.ts';

export interface Validation {
  readonly errors: readonly FieldError[];
  /** The reason of the Failed condition, should the job be rejected for them. */
  readonly invalidReason: string;
}

/** Validates a stored job and its runtime. No webhook need have seen either, so the controller cannot skip this. */
export function validate(manifest: TrainJobObject, checked: CheckedRuntime | undefined): Validation {
  const ofRuntime = checked?.errors ?? [];
  const runtime = ofRuntime.length === 0 ? checked?.runtime : undefined;
  const { errors } = validateTrainJob(manifest, { runtime, stored: true, acceptNewerFields: true });
  // The job's user may never have seen the runtime, so the error names the field that they did write.
  if (checked && !runtime) {
    const { kind, metadata } = checked.runtime;
    const message = `names ${kind} ${metadata?.name}, which cannot be run: ${summarizeErrors(ofRuntime)}`;
    errors.push({ type: 'Invalid', path: 'spec.runtimeRef', message });
  }
  const isUnsupported = !runtimeKindOf(manifest) || ofRuntime.some(({ type }) => type === 'Forbidden');
  return { errors, invalidReason: isUnsupported ? 'TrainingRuntimeNotSupported' : 'FailedValidation' };
}
