import { type EventSpec, type ObservedState, type Plan, waiting } from '@muster/controller-runtime';
import {
  type FieldError,
  runtimeKindOf,
  type TrainJobObject,
  type TrainJobStatus,
  validateTrainJob,
} from '@muster/crd-schema';
import {
  type Engine,
  ifReconcilable,
  planJob,
  summarizeErrors,
} from '@muster/training-job-controller/engine';
import { engineFor } from './engine.ts';
import { planForJobSet } from './jobsets.ts';
import { resolveTrainJob } from './resolve/resolve.ts';
import type { CheckedRuntime } from './runtimes/checked-runtime.ts';
import { findRuntime } from './runtimes/find-runtime.ts';
import { finalConditionOf } from './status/conditions.ts';
import { publish } from './status/publish.ts';
import { storing, waitsField } from './status/record-fields.ts';
import { type CachedTrainJob, isManagedHere, manifestOf } from './trainjob-source.ts';
import { asCachedJob } from './view/cached-job.ts';

/** A job that is applied together with its runtime may reach its cache before the runtime reaches the other. */
const RUNTIME_WAIT_MS = 3000;

/** Plans one reconcile of one TrainJob. The result depends on the arguments alone. */
export function plan(
  base: Engine,
  job: CachedTrainJob,
  observed: ObservedState,
  now: number,
): Plan<TrainJobStatus> {
  if (!isManagedHere(job)) return {};
  return planForJobSet(job, observed) ?? ifReconcilable(job, () => planTrainJob(base, job, observed, now));
}

function planTrainJob(
  base: Engine,
  job: CachedTrainJob,
  observed: ObservedState,
  now: number,
): Plan<TrainJobStatus> {
  const manifest = manifestOf(job);
  const isFinished = finalConditionOf(job.status) !== undefined;
  const hasStarted = job.loadedRecord.record.startTime !== undefined;
  const { checked, events: ofRuntime } = findRuntime(job, observed);
  const valid = checked?.errors.length === 0 ? checked : undefined;
  const errors = isFinished ? [] : [...ownErrors(manifest, valid), ...runtimeErrors(checked)];
  // An annotation or a patch can be edited while the job runs, and a mistake in one must not end it.
  const isResolvable =
    hasStarted || isFinished || errors.every(({ path }) => path.startsWith('metadata.annotations'));
  const resolved = valid && isResolvable ? resolveTrainJob(manifest, valid.runtime) : undefined;

  const events = isFinished ? [] : ofRuntime;
  const isRejected = !hasStarted && errors.length > 0;
  // Without a runtime, a job can still be suspended or cleaned up.
  if (!resolved && !isFinished && !isRejected && !job.spec?.suspend) {
    const invalid = errors.length > 0 ? [waiting('FailedValidation', summarizeErrors(errors))] : [];
    return awaitRuntime(job, [...events, ...invalid], now);
  }

  const engine = valid && resolved ? engineFor(base, valid.runtime, resolved) : base;
  const cached = { ...asCachedJob(job, resolved), errors, runtimeDefaults: valid?.defaults };
  const isUnsupported = !runtimeKindOf(manifest) || checked?.errors.some(({ type }) => type === 'Forbidden');
  const invalidReason = isUnsupported ? 'TrainingRuntimeNotSupported' : 'FailedValidation';
  return planJob(engine, cached, observed, now, (context, planned) =>
    publish(
      context,
      { ...planned, events: [...events, ...(planned.events ?? [])] },
      { stored: job.status, invalidReason },
    ),
  );
}

/** No webhook need have seen the job, so the controller cannot skip this. */
function ownErrors(manifest: TrainJobObject, checked: CheckedRuntime | undefined): FieldError[] {
  return validateTrainJob(manifest, { runtime: checked?.runtime, stored: true, acceptNewerFields: true })
    .errors;
}

/** The runtime's errors as those of the job, whose user may never have seen the runtime. */
function runtimeErrors(checked: CheckedRuntime | undefined): FieldError[] {
  if (!checked || checked.errors.length === 0) return [];
  const { kind, metadata } = checked.runtime;
  const message = `names ${kind} ${metadata?.name}, which cannot be run: ${summarizeErrors(checked.errors)}`;
  return [{ type: 'Invalid', path: 'spec.runtimeRef', message }];
}

/** Any pods that the job has are left as they are. */
function awaitRuntime(
  { metadata, loadedRecord }: CachedTrainJob,
  events: readonly EventSpec[],
  now: number,
): Plan<never> {
  const namedAt = Date.parse(metadata.creationTimestamp ?? '') + RUNTIME_WAIT_MS;
  // The API server's clock may be ahead of ours by any amount.
  if (now < namedAt && namedAt <= now + RUNTIME_WAIT_MS) return { requeueAt: namedAt };
  return storing({ events }, loadedRecord, { ...loadedRecord.record, waits: waitsField(events) });
}
