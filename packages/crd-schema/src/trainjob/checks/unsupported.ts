// The features that Muster refuses by name. Only these errors of a runtime have the type Forbidden, which is how a
// controller tells a runtime that is not supported from one that is wrong.

import { entryPath, type FieldError, type Problems } from '../../validation/field-error.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { JOBSET_PATH, type LocatedJob } from './located.ts';

const EXCLUSIVE_PLACEMENT = 'alpha.jobset.sigs.k8s.io/';

const JOB_FIELDS = {
  successPolicy: "a Job's successPolicy is not supported; use the successPolicy of the runtime's template",
  backoffLimitPerIndex: 'a limit for each index is not supported; use backoffLimit',
  maxFailedIndexes: 'a number of indexes that may fail is not supported; use backoffLimit',
  managedBy: 'is not supported, since Muster creates no Job for another controller to run; remove it',
} as const;

const forbidden = (path: string, message: string): FieldError => ({ type: 'Forbidden', path, message });

export function* checkSupported({ mlPolicy, template }: RuntimeSpec, jobs: readonly LocatedJob[]): Problems {
  if (mlPolicy?.flux) yield forbidden('spec.mlPolicy.flux', 'Flux is not supported; use mpi');
  yield* checkPlacement(template?.metadata?.annotations, 'spec.template');

  const { managedBy, failurePolicy } = template?.spec ?? {};
  if (managedBy !== undefined)
    yield forbidden(
      `${JOBSET_PATH}.managedBy`,
      "is not supported, since Muster creates no JobSet for another controller to run; use the TrainJob's managedBy",
    );
  if (failurePolicy?.restartStrategy === 'InPlaceRestart')
    yield forbidden(
      `${JOBSET_PATH}.failurePolicy.restartStrategy`,
      'InPlaceRestart is not supported; use the annotation muster/restart-strategy: in-place',
    );
  for (const [index, { action }] of (failurePolicy?.rules ?? []).entries())
    if (action === 'RestartJob' || action === 'RestartJobAndIgnoreMaxRestarts')
      yield forbidden(
        `${entryPath(`${JOBSET_PATH}.failurePolicy.rules`, index)}.action`,
        `${action} is not supported; use ${action.replace('RestartJob', 'RestartJobSet')}`,
      );
  for (const job of jobs) yield* checkJob(job);
}

function* checkJob({ spec, path, job, jobPath }: LocatedJob): Problems {
  yield* checkPlacement(spec.template?.metadata?.annotations, `${path}.template`);
  if (job.completionMode === 'NonIndexed')
    yield forbidden(`${jobPath}.completionMode`, 'NonIndexed is not supported; use Indexed, or leave it out');
  for (const [field, message] of Object.entries(JOB_FIELDS))
    if (field in job) yield forbidden(`${jobPath}.${field}`, message);
  for (const [index, { action }] of (job.podFailurePolicy?.rules ?? []).entries())
    if (action === 'FailIndex')
      yield forbidden(
        `${entryPath(`${jobPath}.podFailurePolicy.rules`, index)}.action`,
        'FailIndex is not supported; use FailJob',
      );
}

/** `path` is that of the template that has these annotations. */
export function* checkPlacement(
  annotations: Readonly<Record<string, string>> | undefined,
  path: string,
): Problems {
  for (const key of Object.keys(annotations ?? {}))
    if (key.startsWith(EXCLUSIVE_PLACEMENT))
      yield forbidden(
        entryPath(`${path}.metadata.annotations`, key),
        "JobSet's exclusive placement is not supported; use pod affinity, or Kueue's topology-aware scheduling",
      );
}
