import { annotationsOf } from '../annotations/reader.ts';
import type { JobValidation } from '../training/validate-job.ts';
import { checkOneOf, type FieldError, invalid, type Problems } from '../validation/field-error.ts';
import { isRecord, quote } from '../validation/json.ts';
import { prunedSpecOf, validateResource, type ValidationOptions } from '../validation/validate.ts';
import { annotationWarnings, checkAnnotations } from './checks/annotations.ts';
import { checkClaimsOfJob } from './checks/claims.ts';
import { combine } from './checks/combine.ts';
import { type JobOnRuntime, locateJobs, locatePatches } from './checks/located.ts';
import { checkPatches, checkPatchTargets, checkPatchUpdate } from './checks/patches.ts';
import { checkPodsOfJob } from './checks/pod-errors.ts';
import { checkPodNames } from './checks/pod-names.ts';
import { checkInitializers, checkTrainer } from './checks/trainer.ts';
import { isDeprecated, jobWarnings } from './checks/warnings.ts';
import type { TrainJobObject, TrainJobSpec } from './job-spec.ts';
import { ClusterTrainingRuntime, runtimeKindOf, TrainingRuntime, TrainJob } from './kinds.ts';
import { TRAINER_GROUP } from './names.ts';

export interface TrainJobValidationOptions extends ValidationOptions {
  /** The job's runtime, or its snapshot. The job is checked against it. For its own errors, call `validateRuntime`. */
  readonly runtime?: unknown;
}

/** Reports all that is wrong with a TrainJob. Never throws, whatever `job` and `runtime` are. */
export function validateTrainJob(
  job: unknown,
  { runtime, ...options }: TrainJobValidationOptions = {},
): JobValidation {
  const schema = validateResource(TrainJob, job, options);
  if (!schema.pruned) return { errors: schema.errors, warnings: [] };

  const { previous, stored } = options;
  const runtimeSpec = prunedSpecOf(ClusterTrainingRuntime, runtime);
  const jobs = locateJobs(runtimeSpec ?? {});
  const name = schema.pruned.metadata.name ?? '';
  const pairOf = (spec: TrainJobSpec): JobOnRuntime => ({
    name,
    spec,
    patches: locatePatches(spec),
    runtimeTitle: runtimeTitleOf({ spec }),
    runtime: runtimeSpec ?? {},
    jobs,
  });
  const pair = pairOf((schema.pruned.spec ?? {}) as TrainJobSpec);
  const previousSpec = prunedSpecOf(TrainJob, previous);
  return combine({
    schema,
    errors: [
      ...check(job, pair),
      ...(previousSpec && isRecord(previous)
        ? checkPatchUpdate(pair.spec, previousSpec, previous['status'])
        : []),
    ],
    previousErrors: previousSpec ? [...check(previous, pairOf(previousSpec))] : [],
    podErrors: stored ? [] : checkPodsOfJob(pair),
    warnings: [
      ...(isDeprecated(runtime)
        ? [`spec.runtimeRef: ${pair.runtimeTitle} is deprecated and may be removed; use another runtime`]
        : []),
      ...annotationWarnings(annotationsOf(job)),
      ...(jobs.length > 0 ? jobWarnings(pair) : []),
    ],
  });
}

function* check(job: unknown, pair: JobOnRuntime): Problems {
  const { spec, patches, jobs } = pair;
  if (!spec.runtimeRef) yield { type: 'Required', path: 'spec.runtimeRef', message: 'is required' };
  yield* checkOneOf(spec.runtimeRef?.apiGroup, 'spec.runtimeRef.apiGroup', [TRAINER_GROUP]);
  yield* checkOneOf(spec.runtimeRef?.kind, 'spec.runtimeRef.kind', [
    ClusterTrainingRuntime.kind,
    TrainingRuntime.kind,
  ]);
  yield* checkPatches(spec, patches);
  yield* checkAnnotations(annotationsOf(job), 'job', jobs.length > 0 ? jobs : undefined);
  // Either no runtime was given, or it is empty, which `validateRuntime` reports.
  if (jobs.length === 0) return;
  yield* checkPodNames(pair);
  yield* checkTrainer(pair);
  yield* checkInitializers(pair);
  yield* checkPatchTargets(pair);
  yield* checkClaimsOfJob(pair);
}

function runtimeTitleOf(job: TrainJobObject): string {
  return `${(runtimeKindOf(job) ?? ClusterTrainingRuntime).kind} ${quote(job.spec?.runtimeRef?.name ?? '')}`;
}

/** The error for a job whose `runtimeRef` names a runtime that does not exist. */
export function missingRuntimeError(job: TrainJobObject): FieldError {
  const { namespaced, plural } = runtimeKindOf(job) ?? ClusterTrainingRuntime;
  const [where, hint] = namespaced
    ? [" in the job's namespace", '']
    : ['', `, or set spec.runtimeRef.kind if it is a ${TrainingRuntime.kind}`];
  return invalid(
    'spec.runtimeRef.name',
    `there is no ${runtimeTitleOf(job)}${where}; create it, or name one from "kubectl get ${plural}"${hint}`,
  );
}
