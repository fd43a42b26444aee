import { type EventSpec, type ObservedState, type Plan, waiting } from '@muster/controller-runtime';
import type { TrainJobStatus } from '@muster/crd-schema';
import {
  type Engine,
  ifReconcilable,
  planJob,
  summarizeErrors,
} from '@muster/training-job-controller/engine';
import { engineFor } from './engine.ts';
import { planForJobSet } from './jobsets.ts';
import { resolveTrainJob } from './resolve/resolve.ts';
import { findRuntime } from './runtimes/find-runtime.ts';
import { finalConditionOf } from './status/conditions.ts';
import { publish, publishFinished } from './status/publish.ts';
import { storing, waitsField } from './status/record-fields.ts';
import { type CachedTrainJob, isManagedHere, manifestOf } from './trainjob-source.ts';
import { validate } from './validation.ts';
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
  const planner = finalConditionOf(job.status) ? planFinished : planUnfinished;
  return planForJobSet(job, observed) ?? ifReconcilable(job, () => planner(base, job, observed, now));
}

function planUnfinished(
  base: Engine,
  job: CachedTrainJob,
  observed: ObservedState,
  now: number,
): Plan<TrainJobStatus> {
  const manifest = manifestOf(job);
  const hasStarted = job.loadedRecord.record.startTime !== undefined;
  const { checked, events } = findRuntime(job, observed);
  const { errors, invalidReason } = validate(manifest, checked);
  // An annotation or a patch can be edited after the job has started, and a mistake in one must not end it.
  const isRunnable = hasStarted || errors.every(({ path }) => path.startsWith('metadata.annotations'));
  const runtime = isRunnable && checked?.errors.length === 0 ? checked.runtime : undefined;

  // The engine needs no runtime to reject a job or to suspend it.
  const isRejected = !hasStarted && errors.length > 0;
  if (!runtime && !isRejected && !job.spec?.suspend) {
    const invalid = errors.length > 0 ? [waiting('FailedValidation', summarizeErrors(errors))] : [];
    return awaitRuntime(job, [...events, ...invalid], now);
  }

  const resolved = runtime && resolveTrainJob(manifest, runtime);
  const engine = runtime && resolved ? engineFor(base, job.metadata.name, runtime, resolved) : base;
  const cached = { ...asCachedJob(job, resolved), errors, runtimeDefaults: checked?.defaults };
  return planJob(engine, cached, observed, now, (context, planned) =>
    publish(
      context,
      { ...planned, events: [...events, ...(planned.events ?? [])] },
      { stored: job.status, invalidReason },
    ),
  );
}

/** The live runtime says nothing about a job that has finished, which may have been rejected and never have used it. */
function planFinished(
  base: Engine,
  job: CachedTrainJob,
  observed: ObservedState,
  now: number,
): Plan<TrainJobStatus> {
  const { checked, isSnapshot } = findRuntime(job, observed);
  const resolved = checked && isSnapshot ? resolveTrainJob(manifestOf(job), checked.runtime) : undefined;
  return planJob(base, asCachedJob(job, resolved), observed, now, (context, planned) =>
    publishFinished(context, planned, job.status),
  );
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
