import {
  isSameKind,
  RemoteShuffleService,
  type ResourceDefinition,
  type ShuffleService,
  type TrainingJob,
  type TrainingKind,
  trainingKindVersions,
} from '@muster/crd-schema';
import type { TrainJobWithRuntime } from '@muster/diagnosis';
import type { KubeObject, Stored } from '@muster/kube-client';
import { asTrainingJob, trainJobKind } from '@muster/trainjob-controller';

export interface JobWorkload {
  readonly type: 'job';
  readonly kind: TrainingKind;
  /** A TrainJob has the shape of the other kinds here, for reading. To print or copy it, use `storedObjectOf`. */
  readonly object: Stored<TrainingJob>;
  readonly trainJob?: TrainJobWithRuntime;
}

export interface ShuffleWorkload {
  readonly type: 'shuffle';
  readonly kind: ResourceDefinition;
  readonly object: Stored<ShuffleService>;
}

/** An object of one of Muster's kinds. Its `kind` also serves as the client's resource. */
export type Workload = JobWorkload | ShuffleWorkload;

/** A TrainJob has no runtime yet, and so its replicas are not known. See `withRuntime`. */
export function workloadOf(definition: ResourceDefinition, object: Stored<KubeObject>): Workload {
  if (isSameKind(definition, trainJobKind)) return trainJobWorkload({ object });
  const kind = trainingKindVersions.find((each) => isSameKind(each, definition));
  return kind ? { type: 'job', kind, object } : { type: 'shuffle', kind: RemoteShuffleService, object };
}

export function trainJobWorkload(trainJob: TrainJobWithRuntime): JobWorkload {
  return {
    type: 'job',
    kind: trainJobKind,
    object: asTrainingJob(trainJob.object, trainJob.runtime),
    trainJob,
  };
}

export const trainJobOf = (workload: Workload): TrainJobWithRuntime | undefined =>
  workload.type === 'job' ? workload.trainJob : undefined;

/** The object as the API server has it. */
export const storedObjectOf = (workload: Workload): Stored<KubeObject> =>
  trainJobOf(workload)?.object ?? workload.object;

/** `pytorchjob/mnist`, which every command takes back. */
export function labelOf({ kind, object }: Workload): string {
  return `${kind.singular}/${object.metadata.name}`;
}

/** The same with its namespace, for a command that the user may paste. Another namespace may have a job of that name. */
export function argumentsOf(workload: Workload): string {
  return `-n ${workload.object.metadata.namespace} ${labelOf(workload)}`;
}
