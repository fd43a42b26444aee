import { annotationsOf } from '../annotations/reader.ts';
import type { JobValidation } from '../training/validate-job.ts';
import type { FieldError } from '../validation/field-error.ts';
import { isRecord } from '../validation/json.ts';
import { prunedSpecOf, validateResource, type ValidationOptions } from '../validation/validate.ts';
import { annotationWarnings, checkAnnotations } from './checks/annotations.ts';
import { checkClaims } from './checks/claims.ts';
import { combine } from './checks/combine.ts';
import { checkJobSetPolicies } from './checks/jobset-policies.ts';
import { JOBSET_PATH, type LocatedJob, locateJobs } from './checks/located.ts';
import { checkVolcanoQueue } from './checks/patches.ts';
import { checkPodsOfRuntime } from './checks/pod-errors.ts';
import { checkPodTotal } from './checks/pod-names.ts';
import { checkCount, checkReplicatedJobs, checkSteps } from './checks/replicated-jobs.ts';
import { checkSupported } from './checks/unsupported.ts';
import { isDeprecated, labelOf, runtimeWarnings } from './checks/warnings.ts';
import { ClusterTrainingRuntime, TrainingRuntime } from './kinds.ts';
import { podCounts } from './pod-counts.ts';
import type { RuntimeSpec } from './runtime-spec.ts';

const DEPRECATED =
  'metadata.labels[trainer.kubeflow.org/support]: this runtime is deprecated, and each new job that uses it is told so';

/**
 * Reports all that is wrong with a TrainingRuntime or a ClusterTrainingRuntime. Never throws, whatever `runtime` is.
 * An error has the type `Forbidden` if it is about a feature that Muster does not support.
 */
export function validateRuntime(runtime: unknown, options: ValidationOptions = {}): JobValidation {
  const kind =
    isRecord(runtime) && runtime['kind'] === TrainingRuntime.kind ? TrainingRuntime : ClusterTrainingRuntime;
  const schema = validateResource(kind, runtime, options);
  if (!schema.pruned) return { errors: schema.errors, warnings: [] };

  const { previous, stored } = options;
  const spec = (schema.pruned.spec ?? {}) as RuntimeSpec;
  const jobs = locateJobs(spec);
  const previousSpec = prunedSpecOf(kind, previous);
  return combine({
    schema,
    errors: check(runtime, spec, jobs),
    previousErrors: previousSpec ? check(previous, previousSpec, locateJobs(previousSpec)) : [],
    podErrors: stored ? [] : checkPodsOfRuntime(spec, jobs),
    warnings: [
      ...(isDeprecated(runtime) ? [DEPRECATED] : []),
      ...annotationWarnings(annotationsOf(runtime)),
      ...runtimeWarnings(spec, jobs),
    ],
  });
}

function check(runtime: unknown, spec: RuntimeSpec, jobs: readonly LocatedJob[]): FieldError[] {
  // Some of the other checks compare each replicated job with all the others, so their number is checked first.
  const countErrors = [...checkCount(jobs)];
  if (countErrors.length > 0) return countErrors;
  const skipsSteps = labelOf(runtime, 'trainer.kubeflow.org/webhook-validation') === 'disabled';
  return [
    ...checkSupported(spec, jobs),
    ...checkReplicatedJobs(spec, jobs),
    ...(skipsSteps ? [] : checkSteps(jobs)),
    ...checkPodTotal(podCounts({}, { spec }), `${JOBSET_PATH}.replicatedJobs`),
    ...checkJobSetPolicies(spec.template?.spec ?? {}, jobs),
    ...checkClaims(spec, jobs),
    ...checkVolcanoQueue(spec, spec.template?.metadata?.annotations, 'spec.template'),
    ...checkAnnotations(annotationsOf(runtime), 'runtime', jobs),
  ];
}
