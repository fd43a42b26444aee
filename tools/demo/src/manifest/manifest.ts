import {
  type FieldError,
  formatFieldErrors,
  isSameKind,
  type ResourceDefinition,
  type TrainingJob,
  type TrainingKind,
  trainingKinds,
  trainingKindVersions,
  TrainJob,
  type TrainJobObject,
  validateJob,
  validateRuntime,
} from '@muster/crd-schema';
import type { KubeObject } from '@muster/kube-client';
import { SetupError } from '@muster/local-cluster';
import { ManifestError, readManifestFile } from '@muster/manifests';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { isRuntime, resolveLocally, trainJobErrors } from './trainjobs.ts';

export interface Manifest {
  /** Everything in the file, jobs included, with lists opened. */
  readonly objects: readonly KubeObject[];
  readonly jobs: readonly { readonly kind: ResourceDefinition; readonly job: KubeObject }[];
  /** Those of `jobs` that are TrainJobs. */
  readonly trainJobs: readonly TrainJobObject[];
  /** The images of the jobs' containers, each once. */
  readonly images: readonly string[];
}

/** Throws `SetupError`, with one line that names the file, unless it holds valid training jobs. */
export function readManifest(path: string, shownAs = path): Manifest {
  try {
    return toManifest(readManifestFile(path).map(({ object }) => object));
  } catch (error) {
    if (error instanceof ManifestError) {
      const { line, message } = error.problem;
      throw new SetupError(`${shownAs}: ${line ? `line ${line}: ` : ''}${message}`.replace(/\p{Cc}/gu, ' '));
    }
    throw error instanceof SetupError
      ? new SetupError(`${shownAs}: ${error.message}`.replaceAll('\n', ' '))
      : error;
  }
}

export const jobKindOf = (object: KubeObject): ResourceDefinition | undefined =>
  isSameKind(TrainJob, object) ? TrainJob : trainingKindOf(object);

function trainingKindOf({ apiVersion, kind }: KubeObject): TrainingKind | undefined {
  return trainingKindVersions.find((known) => isSameKind(known, { apiVersion, kind }));
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

function toManifest(values: readonly KubeObject[]): Manifest {
  const objects = values.map(toObject);
  for (const runtime of objects.filter(isRuntime)) requireValid(runtime, validateRuntime(runtime).errors);
  const jobs = objects.flatMap((job) => {
    const [kind, v1Kind] = [jobKindOf(job), trainingKindOf(job)];
    if (!kind) return [];
    requireValid(job, v1Kind ? validateJob(v1Kind, job).errors : trainJobErrors(job, objects));
    return [{ kind, job }];
  });
  if (jobs.length === 0) {
    const found =
      objects.length === 0
        ? 'is empty'
        : `has only ${objects.map((o) => `${o.apiVersion} ${o.kind}`).join(', ')}`;
    const kinds = trainingKinds.map(({ kind }) => kind).join(', ');
    throw new SetupError(
      `this file ${found}; it needs a TrainJob, a kubeflow.org/v1 job (${kinds}), or a kubeflow.org/v2beta1 MPIJob`,
    );
  }
  requireOneVersion(jobs.map(({ kind }) => kind));
  const trainJobs = jobs.filter(({ kind }) => kind === TrainJob).map(({ job }) => job as TrainJobObject);
  const images = jobs
    .flatMap(({ job }) => templatesOf(job, objects))
    .flatMap((template) => [...(template?.spec?.initContainers ?? []), ...(template?.spec?.containers ?? [])])
    .flatMap(({ image }) => image ?? []);
  return { objects, jobs, trainJobs, images: [...new Set(images)] };
}

function requireValid(object: KubeObject, errors: readonly FieldError[]): void {
  if (errors.length > 0) throw new SetupError(`${label(object)} is invalid: ${formatFieldErrors(errors)}`);
}

function requireOneVersion(kinds: readonly ResourceDefinition[]): void {
  for (const one of kinds) {
    const other = kinds.find((each) => each.kind === one.kind && each !== one);
    if (!other) continue;
    throw new SetupError(
      `this file has ${one.kind}s of both ${one.apiVersion} and ${other.apiVersion}, and a cluster serves only one of them; run each version from a file of its own`,
    );
  }
}

function toObject(value: KubeObject): KubeObject {
  const { name, generateName, namespace = '' } = isRecord(value.metadata) ? value.metadata : {};
  if (typeof (name ?? generateName) !== 'string')
    throw new SetupError(`the ${value.kind} needs a metadata.name`);
  if (typeof (namespace ?? '') !== 'string')
    throw new SetupError(`${label(value)}: metadata.namespace must be a string`);
  // A file saved by `kubectl get -o yaml` carries the old object's identity and outcome.
  const { status, ...rest } = value as Record<string, unknown>;
  const { uid, resourceVersion, creationTimestamp, managedFields, ...metadata } = value.metadata as Record<
    string,
    unknown
  >;
  return { ...rest, metadata };
}

const label = ({ kind, metadata }: KubeObject) => `${kind} ${metadata?.name ?? metadata?.generateName}`;

function templatesOf(job: KubeObject, objects: readonly KubeObject[]): (PodTemplateSpec | undefined)[] {
  const kind = trainingKindOf(job);
  const replicas = kind
    ? ((job as TrainingJob).spec as Record<string, Record<string, { template?: PodTemplateSpec } | null>>)[
        kind.replicaField
      ]
    : resolveLocally(job as TrainJobObject, objects)?.replicatedJobs;
  return Object.values(replicas ?? {}).map((replica) => replica?.template);
}
