// A TrainJob says little by itself. Most of what can be wrong with it shows only beside its runtime.

import {
  type FieldError,
  formatFieldErrors,
  type JobValidation,
  missingRuntimeError,
  runtimeKindOf,
  type RuntimeObject,
  TrainJob,
  type TrainJobObject,
  trainerKinds,
  validateRuntime,
  validateTrainJob,
} from '@muster/crd-schema';
import { isFields, withoutNulls } from './json.ts';
import type { Manifest } from './read/parse.ts';

/** The runtimes that TrainJobs are checked against. */
export interface KnownRuntimes {
  /** As with `kubectl apply`, the last of a name wins. See `runtimesIn`. */
  readonly runtimes?: readonly RuntimeObject[] | undefined;
  /**
   * What it means if a job's runtime is not among them. By default the job is only `unchecked`, with a warning. It is an
   * error if the runtime is `needed`, as for rendering, or if these include the cluster's, so that it is `missing`.
   */
  readonly absentRuntime?: 'unchecked' | 'needed' | 'missing' | undefined;
}

export interface TrainJobValidation extends JobValidation {
  /** Set if the job was checked against it. */
  readonly runtime?: RuntimeObject;
  /** What could not be checked. */
  readonly unchecked?: Pick<FieldError, 'path' | 'message'>;
}

const NAME_PATH = 'spec.runtimeRef.name';
const DNS_SUBDOMAIN = /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

const trainerKindOf = ({ object }: Manifest) =>
  trainerKinds.find(({ singular }) => singular === object.kind.toLowerCase());

export const isTrainJob = (manifest: Manifest): boolean => trainerKindOf(manifest) === TrainJob;

/** Whether it is meant as a TrainingRuntime or a ClusterTrainingRuntime. */
export const isRuntime = (manifest: Manifest): boolean => !!trainerKindOf(manifest) && !isTrainJob(manifest);

export function runtimesIn(manifests: readonly Manifest[]): RuntimeObject[] {
  return manifests.filter(isRuntime).map(({ object }) => withoutNulls(object) as RuntimeObject);
}

/** The API server checks a name itself, so no schema does. */
export function runtimeNameErrors(name: unknown): FieldError[] {
  if (typeof name !== 'string' || name === '' || (name.length <= 253 && DNS_SUBDOMAIN.test(name))) return [];
  const message =
    'must be at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end';
  return [{ type: 'Invalid', path: 'metadata.name', message }];
}

/** `namespace` is that of the objects that name none. */
export function runtimeOf(
  job: TrainJobObject,
  runtimes: readonly RuntimeObject[] = [],
  namespace = 'default',
): RuntimeObject | undefined {
  const wanted = runtimeKindOf(job);
  return runtimes.findLast(
    ({ kind, metadata }) =>
      kind === wanted?.kind &&
      metadata?.name === job.spec?.runtimeRef.name &&
      (!wanted?.namespaced || (metadata?.namespace || namespace) === (job.metadata?.namespace || namespace)),
  );
}

export function validateWithRuntime(
  object: unknown,
  {
    runtimes,
    absentRuntime = 'unchecked',
    namespace,
  }: KnownRuntimes & { readonly namespace?: string | undefined },
): TrainJobValidation {
  const alone = validateTrainJob(object, { acceptNewerFields: true });
  const job = withoutNulls(object) as TrainJobObject;
  const name: unknown = isFields(job.spec?.runtimeRef) && job.spec.runtimeRef.name;
  const kind = typeof name === 'string' && name !== '' ? runtimeKindOf(job) : undefined;
  if (!kind) return alone;

  const title = `${kind.kind} ${String(name)}`;
  const failing = (message: string): JobValidation => ({
    ...alone,
    errors: [...alone.errors, { type: 'Invalid', path: NAME_PATH, message }],
  });
  const runtime = runtimeOf(job, runtimes, namespace);
  if (runtime) {
    const { errors } = validateRuntime(runtime, { stored: true });
    if (errors.length > 0)
      return failing(`${title} is invalid, so correct that first: ${formatFieldErrors(errors.slice(0, 1))}`);
    return { ...validateTrainJob(object, { runtime, acceptNewerFields: true }), runtime };
  }
  if (absentRuntime === 'missing') return { ...alone, errors: [...alone.errors, missingRuntimeError(job)] };
  const absent = `${title} is not in these files`;
  if (absentRuntime === 'needed') {
    const where = kind.namespaced ? ` -n ${job.metadata?.namespace || namespace || 'default'}` : '';
    return failing(
      `${absent}, and the pods come from it; add its file with another -f, such as the output of 'kubectl get ${kind.singular} ${String(name)}${where} -o yaml'`,
    );
  }
  const message = `${absent}, so the job's patches, initializers, variables and size were not checked against it; add its file with another -f, or read it from the cluster with --served`;
  return { ...alone, unchecked: { path: NAME_PATH, message } };
}
