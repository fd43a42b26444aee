import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import {
  ClusterTrainingRuntime,
  type FieldError,
  isSameKind,
  runtimeKindOf,
  type RuntimeObject,
  TrainingRuntime,
  type TrainJobObject,
  validateTrainJob,
} from '@muster/crd-schema';
import type { KubeObject } from '@muster/kube-client';
import { RUNTIMES_FOLDER } from '@muster/local-cluster';
import { readManifestFile } from '@muster/manifests';
import { type ResolvedJob, resolveTrainJob } from '@muster/trainjob-controller';

export const isRuntime = (object: KubeObject): boolean =>
  isSameKind(TrainingRuntime, object) || isSameKind(ClusterTrainingRuntime, object);

export function chartRuntimes(): RuntimeObject[] {
  return readdirSync(RUNTIMES_FOLDER)
    .flatMap((name) => readManifestFile(join(RUNTIMES_FOLDER, name)))
    .map(({ object }) => object as RuntimeObject);
}

/** The runtime that a job gets on the local cluster: the file's own, or else the chart's. */
export function runtimeOf(job: TrainJobObject, objects: readonly KubeObject[]): RuntimeObject | undefined {
  const kind = runtimeKindOf(job);
  const namespaceOf = ({ metadata }: KubeObject) => metadata?.namespace || 'default';
  const isNamed = (object: KubeObject) =>
    kind !== undefined &&
    isSameKind(kind, object) &&
    object.metadata?.name === job.spec?.runtimeRef.name &&
    (!kind.namespaced || namespaceOf(object) === namespaceOf(job));
  return (objects.find(isNamed) as RuntimeObject | undefined) ?? chartRuntimes().find(isNamed);
}

export function trainJobErrors(job: KubeObject, objects: readonly KubeObject[]): FieldError[] {
  const { errors } = validateTrainJob(job);
  const runtime = errors.length === 0 && runtimeOf(job as TrainJobObject, objects);
  return runtime ? validateTrainJob(job, { runtime }).errors : errors;
}

/** For a valid job. It is unset if the runtime is neither the file's nor the chart's; another cluster may have it. */
export function resolveLocally(job: TrainJobObject, objects: readonly KubeObject[]): ResolvedJob | undefined {
  const runtime = runtimeOf(job, objects);
  return runtime && resolveTrainJob(job, runtime);
}
