// The `muster/` annotations of a TrainJob, and those of a runtime, which are defaults for its jobs.

import { RECORD_ANNOTATION, RESTORED_ANNOTATION } from '@muster/labels';
import { JOB_DEFAULT_KEYS, readJobDefaults } from '../../annotations/job-defaults.ts';
import { annotationPath, type Annotations, unknownKeyProblems } from '../../annotations/reader.ts';
import { readTrainingAnnotations, TrainingAnnotation } from '../../annotations/training-policy.ts';
import type { FieldError } from '../../validation/field-error.ts';
import { own } from '../../validation/json.ts';
import type { LocatedJob } from './located.ts';

const JOB_KEYS = [...JOB_DEFAULT_KEYS, TrainingAnnotation.restartRequested];

const WITHOUT_EFFECT = {
  [TrainingAnnotation.services]: 'it always has one Service',
  [TrainingAnnotation.successPolicy]: "use the successPolicy of the runtime's template",
};

/** `jobs` are the runtime's, if that is known. */
export function checkAnnotations(
  annotations: Annotations,
  of: 'job' | 'runtime',
  jobs: readonly LocatedJob[] | undefined,
): FieldError[] {
  if (!annotations) return [];
  const unknown =
    of === 'job'
      ? unknownKeyProblems(annotations, JOB_KEYS, [RECORD_ANNOTATION, RESTORED_ANNOTATION])
      : unknownKeyProblems(annotations, JOB_DEFAULT_KEYS);
  // Neither reader knows all the keys. Where both refuse a value, they say the same.
  const problems = [
    ...readTrainingAnnotations(annotations, { replicaTypes: jobs?.map(({ name }) => name) }).problems,
    ...readJobDefaults(annotations).problems,
  ].filter(({ type }) => type !== 'Unknown');
  return [...new Map([...problems, ...unknown].map((problem) => [problem.path, problem])).values()];
}

export function annotationWarnings(annotations: Annotations): string[] {
  return Object.entries(WITHOUT_EFFECT)
    .filter(([key]) => own(annotations, key) !== undefined)
    .map(([key, advice]) => `${annotationPath(key)}: has no effect on a TrainJob; ${advice}`);
}
