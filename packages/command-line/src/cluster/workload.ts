import {
  isSameKind,
  RemoteShuffleService,
  type ResourceDefinition,
  type ShuffleService,
  type TrainingJob,
  type TrainingKind,
  trainingKindVersions,
} from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';

export interface JobWorkload {
  readonly type: 'job';
  readonly kind: TrainingKind;
  readonly object: Stored<TrainingJob>;
}

export interface ShuffleWorkload {
  readonly type: 'shuffle';
  readonly kind: ResourceDefinition;
  readonly object: Stored<ShuffleService>;
}

/** An object of one of Muster's kinds. Its `kind` also serves as the client's resource. */
export type Workload = JobWorkload | ShuffleWorkload;

export function workloadOf(definition: ResourceDefinition, object: Stored<KubeObject>): Workload {
  const kind = trainingKindVersions.find((each) => isSameKind(each, definition));
  return kind ? { type: 'job', kind, object } : { type: 'shuffle', kind: RemoteShuffleService, object };
}

/** `pytorchjob/mnist`, which every command takes back. */
export function labelOf({ kind, object }: Workload): string {
  return `${kind.singular}/${object.metadata.name}`;
}

/** The same with its namespace, for a command that the user may paste. Another namespace may have a job of that name. */
export function argumentsOf(workload: Workload): string {
  return `-n ${workload.object.metadata.namespace} ${labelOf(workload)}`;
}
