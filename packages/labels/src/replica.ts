import type { Child, Labels } from './metadata.ts';
import { JobSetLabel, REPLICA_INDEX_LABEL, TRAINJOB_PODS } from './trainjob.ts';

/** Kubeflow's keys, which its SDK and Kueue read. */
export const LabelKey = {
  operatorName: 'training.kubeflow.org/operator-name',
  jobName: 'training.kubeflow.org/job-name',
  replicaType: 'training.kubeflow.org/replica-type',
  replicaIndex: 'training.kubeflow.org/replica-index',
  jobRole: 'training.kubeflow.org/job-role',
  /** Marks children that have no other label to watch them by. */
  managedBy: 'muster/managed-by',
} as const;

/**
 * The `operator-name` on the pods of an MPIJob `v2beta1`. They have no `replica-type`: their `job-role` says the same.
 * Their `replica-index` is for Kueue, and is one too high in a job whose launcher is also a worker.
 */
export const MPI_OPERATOR_NAME = 'mpi-operator';

/** The labels that say which replica of which job a child is. */
interface ReplicaKeys {
  readonly job: string;
  readonly type: string;
  readonly index: string;
}

const V1_KEYS: ReplicaKeys = {
  job: LabelKey.jobName,
  type: LabelKey.replicaType,
  index: LabelKey.replicaIndex,
};
const MPI_OPERATOR_KEYS: ReplicaKeys = { ...V1_KEYS, type: LabelKey.jobRole };
const TRAINJOB_KEYS: ReplicaKeys = {
  job: JobSetLabel.jobName,
  type: JobSetLabel.replicatedJob,
  index: JobSetLabel.completionIndex,
};

function keysOf(labels: Labels | undefined): ReplicaKeys {
  if (labels?.[LabelKey.managedBy] === TRAINJOB_PODS[LabelKey.managedBy]) return TRAINJOB_KEYS;
  return labels?.[LabelKey.operatorName] === MPI_OPERATOR_NAME ? MPI_OPERATOR_KEYS : V1_KEYS;
}

/** Selects every pod and Service of one job. */
export function jobSelector(controller: string, job: string): Labels {
  return { [LabelKey.operatorName]: controller, [LabelKey.jobName]: job };
}

/** Narrows a job's selector to one replica type, and with an index to one replica. */
export function replicaLabels(selector: Labels, type: string, index?: number): Labels {
  const keys = keysOf(selector);
  const labels = { ...selector, [keys.type]: type.toLowerCase() };
  return index === undefined ? labels : { ...labels, [keys.index]: String(index) };
}

/** One replica type and how many replicas of it are wanted. Their indexes run from 0 to `replicas - 1`. */
export interface ReplicaCount {
  readonly type: string;
  readonly replicas: number;
  /** The type has one replica, which has no index in its name or labels. */
  readonly unindexed?: boolean;
  /** For a TrainJob, whose pods are named as those of Indexed Jobs of this size: by the Job's index, and then their own. */
  readonly podsPerJob?: number;
}

/** The name of a replica's pod and of its Service. It has no index if none is given, or if the group is `unindexed`. */
export function replicaName(job: string, type: string | ReplicaCount, index?: number): string {
  if (typeof type === 'string')
    return `${job}-${type.toLowerCase()}${index === undefined ? '' : `-${index}`}`;
  const { podsPerJob, unindexed } = type;
  return podsPerJob && index !== undefined
    ? `${replicaName(job, type.type, Math.floor(index / podsPerJob))}-${index % podsPerJob}`
    : replicaName(job, type.type, unindexed ? undefined : index);
}

/** The name of the job in a child's labels. */
export function jobNameOf({ metadata: { labels } }: Child): string | undefined {
  return labels?.[keysOf(labels).job];
}

/** The replica type in a child's labels, which is in lower case. */
export function replicaTypeOf({ metadata: { labels } }: Child): string | undefined {
  return labels?.[keysOf(labels).type];
}

/**
 * `undefined` unless the label is a whole number written the way that `replicaLabels` writes one. For a pod of
 * `MPI_OPERATOR_NAME` it is read from a worker's name, and the launcher has none.
 */
export function replicaIndexOf(child: Child): number | undefined {
  const text = indexTextOf(child);
  return text !== undefined && /^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : undefined;
}

function indexTextOf({ metadata: { name = '', labels } }: Child): string | undefined {
  const keys = keysOf(labels);
  if (keys === MPI_OPERATOR_KEYS) return /-worker-(\d+)$/.exec(name)?.[1];
  return (keys === TRAINJOB_KEYS && labels?.[REPLICA_INDEX_LABEL]) || labels?.[keys.index];
}

/** Like `replicaIndexOf`, but a child of an `unindexed` group, which has no index label, is at index 0. */
export function indexInGroup(child: Child, group: ReplicaCount): number | undefined {
  return group.unindexed ? 0 : replicaIndexOf(child);
}

export function ofReplicaType<T extends Child>(children: readonly T[], type: string): T[] {
  const wanted = type.toLowerCase();
  return children.filter((child) => replicaTypeOf(child) === wanted);
}
