import {
  type FieldError,
  isSameKind,
  type JobDefaults,
  type JobValidation,
  MPIJob,
  RemoteShuffleService,
  TrainingAnnotation,
  type TrainingJob,
  type TrainingKind,
  trainingKinds,
  type TrainJobObject,
  validateJob,
  validateRuntime,
  validateShuffleService,
} from '@muster/crd-schema';
import {
  checkRestartInPlace,
  checkSize,
  frameworkVersions,
  type Settings,
} from '@muster/training-job-controller';
import { checkTrainJob } from '@muster/trainjob-controller';
import {
  endlessRestartWarnings,
  ignoredDefaultWarnings,
  ignoredKeyWarnings,
  ignoredTrainerKeyWarnings,
  progressTextWarnings,
} from './annotation-warnings.ts';
import { isFields, withoutNulls } from './json.ts';
import { mpiJobKindOf, withOtherVersion } from './mpi-versions.ts';
import { jobDefaultErrors, setsJobDefaults } from './namespace-defaults.ts';
import type { Problem } from './problem.ts';
import type { Manifest } from './read/parse.ts';
import {
  isRuntime,
  isTrainJob,
  type KnownRuntimes,
  runtimeNameErrors,
  validateWithRuntime,
} from './trainjob.ts';

type FieldProblem = Pick<FieldError, 'path' | 'message'>;

const METADATA_FIELDS = [
  ...['name', 'generateName', 'namespace', 'labels', 'annotations', 'finalizers', 'ownerReferences'],
  ...['uid', 'resourceVersion', 'generation', 'selfLink', 'managedFields'],
  ...['creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds'],
];

function trainingKindOf({ object }: Manifest): TrainingKind | undefined {
  const name = object.kind.toLowerCase();
  return name === MPIJob.singular
    ? mpiJobKindOf(object.apiVersion)
    : trainingKinds.find(({ singular }) => singular === name);
}

/**
 * Whether it is meant as a training job or a shuffle service, even with a mistake in its apiVersion or in the case of
 * its kind.
 */
export function isWorkload(manifest: Manifest): boolean {
  const { kind } = manifest.object;
  return (
    trainingKindOf(manifest) !== undefined ||
    isTrainJob(manifest) ||
    kind.toLowerCase() === RemoteShuffleService.singular
  );
}

/** Such as `PyTorchJob mnist`. */
export function titleOf({ object: { kind, metadata } }: Manifest): string {
  const name: unknown = metadata?.name ?? metadata?.generateName;
  return typeof name === 'string' ? `${kind} ${name}` : kind;
}

/** Where a workload would run. */
export interface Destination extends KnownRuntimes {
  /** For workloads that name none. */
  readonly namespace?: string | undefined;
  readonly settings?: Partial<Settings> | undefined;
  /** The defaults that each namespace sets, by its name. See `namespaceDefaultsIn`. */
  readonly namespaceDefaults?: ReadonlyMap<string, Readonly<Record<string, string>>> | undefined;
  /** Only warn of what a later Kubernetes, or a webhook that changes pods, may make valid. */
  readonly lenient?: boolean | undefined;
}

/** Every error and warning of a workload, a runtime or a Namespace's defaults, in the order of their lines. Other kinds have none. */
export function validateManifest(manifest: Manifest): Problem[] {
  return validateFor({}, manifest);
}

/** `validateManifest` for a workload whose destination is known. */
export function validateFor(destination: Destination, manifest: Manifest): Problem[] {
  if (setsJobDefaults(manifest)) return validateNamespace(manifest);
  if (!isWorkload(manifest) && !isRuntime(manifest)) return [];
  const { object, locate } = manifest;
  const metadataErrors = checkMetadata(object.metadata);
  const check = isTrainJob(manifest)
    ? checkTrainJobManifest
    : isRuntime(manifest)
      ? checkRuntime
      : checkWorkload;
  const result = check(manifest, destination, metadataErrors.length === 0);
  const { errors, warnings, fieldWarnings, newerFields = [], podErrors = [] } = result;
  const known = new Set(metadataErrors.map(({ path }) => path));
  const about = { object: titleOf(manifest) };
  const problem = problemIn(manifest);
  const unlessLenient = destination.lenient ? 'warning' : 'error';
  return [
    ...[...metadataErrors, ...errors.filter(({ path }) => !known.has(path))].map((error) =>
      problem('error', error),
    ),
    ...podErrors.map((error) => problem(unlessLenient, error)),
    ...newerFields.map((field) => problem(field.isLikelyMistake ? unlessLenient : 'warning', field)),
    ...fieldWarnings.map((warning) => problem('warning', warning)),
    ...warnings.map((message): Problem => {
      const path = /\b(spec|metadata)\.[^\s:,]+/.exec(message)?.[0] ?? '';
      return { ...locate(path), severity: 'warning', ...about, message };
    }),
  ].sort(byPosition);
}

interface Checked extends JobValidation {
  readonly fieldWarnings: readonly FieldProblem[];
}

function checkWorkload(manifest: Manifest, destination: Destination, hasValidMetadata: boolean): Checked {
  const kind = trainingKindOf(manifest);
  const { object } = manifest;
  const options = { acceptNewerFields: true };
  const result: JobValidation = kind
    ? validateJob(kind, object, options)
    : validateShuffleService(object, options);
  const errors = kind ? withOtherVersion(kind, object, result.errors) : result.errors;
  const fieldWarnings = ignoredKeyWarnings(kind, object);
  if (kind && errors.length === 0 && hasValidMetadata) {
    const job = withoutNulls(object) as TrainingJob;
    errors.push(...sizeErrors(destination, manifest));
    fieldWarnings.push(
      ...endlessRestartWarnings(kind, job, defaultsAt(destination, job)),
      ...progressTextWarnings(job),
      ...inPlaceWarnings(destination, manifest),
    );
  }
  return { ...result, errors, fieldWarnings };
}

function checkRuntime({ object }: Manifest): Checked {
  const result = validateRuntime(object, { acceptNewerFields: true });
  return {
    ...result,
    errors: [...result.errors, ...runtimeNameErrors(object.metadata?.name)],
    fieldWarnings: ignoredTrainerKeyWarnings(object),
  };
}

function checkTrainJobManifest(
  { object }: Manifest,
  destination: Destination,
  hasValidMetadata: boolean,
): Checked {
  const { runtime, unchecked, ...result } = validateWithRuntime(object, destination);
  const fieldWarnings = [...ignoredTrainerKeyWarnings(object), ...(unchecked ? [unchecked] : [])];
  if (result.errors.length > 0 || !hasValidMetadata) return { ...result, fieldWarnings };
  const job = asNamed(destination, withoutNulls(object) as TrainJobObject);
  const { errors = [], warnings = [] } = runtime
    ? checkTrainJob(job, runtime, settingsAt(destination, job))
    : {};
  return {
    ...result,
    errors,
    fieldWarnings: [...fieldWarnings, ...progressTextWarnings(job), ...warnings.map(atAnnotation)],
  };
}

function validateNamespace(manifest: Manifest): Problem[] {
  const problem = problemIn(manifest);
  const metadataErrors = checkMetadata(manifest.object.metadata);
  const valueErrors = jobDefaultErrors(manifest).filter(({ path }) =>
    metadataErrors.every((each) => each.path !== path),
  );
  return [
    ...[...metadataErrors, ...valueErrors].map((error) => problem('error', error)),
    ...ignoredDefaultWarnings(manifest.object).map((warning) => problem('warning', warning)),
  ].sort(byPosition);
}

const problemIn =
  (manifest: Manifest) =>
  (severity: Problem['severity'], { path, message }: FieldProblem): Problem => ({
    ...manifest.locate(path),
    severity,
    object: titleOf(manifest),
    path,
    message,
  });

const byPosition = (a: Problem, b: Problem): number =>
  (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0);

function defaultsAt(
  { namespace = 'default', settings, namespaceDefaults }: Destination,
  job: Pick<TrainingJob, 'metadata'>,
): JobDefaults {
  return {
    installation: settings?.jobDefaults,
    namespace: namespaceDefaults?.get(job.metadata?.namespace || namespace),
  };
}

/** The operator's settings, with the defaults of the job's namespace among its own. */
function settingsAt(destination: Destination, job: Pick<TrainingJob, 'metadata'>): Partial<Settings> {
  const { installation, namespace } = defaultsAt(destination, job);
  return { ...destination.settings, jobDefaults: { ...installation, ...namespace } };
}

/** With a name and a namespace, as the API server would store it. */
function asNamed<Job extends Pick<TrainingJob, 'metadata'>>(
  { namespace = 'default' }: Destination,
  job: Job,
) {
  const { metadata = {} } = job;
  const name = metadata.name || `${metadata.generateName?.slice(0, 58)}xxxxx`;
  return { ...job, metadata: { ...metadata, name, namespace: metadata.namespace || namespace } };
}

function sizeErrors(destination: Destination, { object }: Manifest): FieldError[] {
  const framework = frameworkVersions.find(({ kind }) => isSameKind(kind, object));
  if (!framework) return [];
  const { metadata, spec } = asNamed(destination, withoutNulls(object) as TrainingJob);
  return checkSize(framework, { metadata, spec }, destination.settings);
}

/** The warnings that the operator would give as events. */
function inPlaceWarnings(destination: Destination, { object }: Manifest): FieldProblem[] {
  const framework = frameworkVersions.find(({ kind }) => isSameKind(kind, object));
  if (!framework) return [];
  const job = withoutNulls(object) as TrainingJob;
  return checkRestartInPlace(framework, job, settingsAt(destination, job)).map(atAnnotation);
}

/** Places an event about restarts in place at the annotation that it is about. */
function atAnnotation({ reason, message }: { reason: string; message: string }): FieldProblem {
  const key = TrainingAnnotation[reason === 'CannotRestartInPlace' ? 'restartStrategy' : 'checkpointSignal'];
  return { path: `metadata.annotations[${key}]`, message };
}

/** A CRD's schema does not cover metadata. The API server decodes that itself, so its types are checked here. */
function checkMetadata(metadata: unknown): FieldProblem[] {
  const text = (path: string, value: unknown): FieldProblem[] =>
    value == null || typeof value === 'string'
      ? []
      : [{ path, message: 'must be a string; put it in quotes' }];
  return Object.entries(isFields(metadata) ? metadata : {}).flatMap(([field, value]): FieldProblem[] => {
    const path = `metadata.${field}`;
    if (!METADATA_FIELDS.includes(field)) return [{ path, message: 'is not a known field' }];
    if (['name', 'generateName', 'namespace', 'uid'].includes(field)) return text(path, value);
    if (value === null || (field !== 'labels' && field !== 'annotations')) return [];
    if (!isFields(value)) return [{ path, message: 'must be a map of keys to strings' }];
    return Object.entries(value).flatMap(([key, entry]) => text(`${path}[${key}]`, entry));
  });
}
