import type { Child, Labels } from './metadata.ts';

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

const isOfMpiOperator = (labels: Labels | undefined): boolean =>
  labels?.[LabelKey.operatorName] === MPI_OPERATOR_NAME;
const typeKeyOf = (labels: Labels | undefined): string =>
  isOfMpiOperator(labels) ? LabelKey.jobRole : LabelKey.replicaType;

/** Selects every pod and Service of one job. */
export function jobSelector(controller: string, job: string): Labels {
  return { [LabelKey.operatorName]: controller, [LabelKey.jobName]: job };
}

/** Narrows a job's selector to one replica type, and with an index to one replica. */
export function replicaLabels(selector: Labels, type: string, index?: number): Labels {
  const labels = { ...selector, [typeKeyOf(selector)]: type.toLowerCase() };
  return index === undefined ? labels : { ...labels, [LabelKey.replicaIndex]: String(index) };
}

/** One replica type and how many replicas of it are wanted. Their indexes run from 0 to `replicas - 1`. */
export interface ReplicaCount {
  readonly type: string;
  readonly replicas: number;
  /** The type has one replica, which has no index in its name or labels. */
  readonly unindexed?: boolean;
}

/** The name of a replica's pod and of its Service. It has no index if none is given, or if the group is `unindexed`. */
export function replicaName(job: string, type: string | ReplicaCount, index?: number): string {
  if (typeof type !== 'string') return replicaName(job, type.type, type.unindexed ? undefined : index);
  return `${job}-${type.toLowerCase()}${index === undefined ? '' : `-${index}`}`;
}

/** The replica type in a child's labels, which is in lower case. */
export function replicaTypeOf({ metadata: { labels } }: Child): string | undefined {
  return labels?.[typeKeyOf(labels)];
}

/**
 * `undefined` unless the label is a whole number written the way that `replicaLabels` writes one. For a pod of
 * `MPI_OPERATOR_NAME` it is read from a worker's name, and the launcher has none.
 */
export function replicaIndexOf(child: Child): number | undefined {
  const { name = '', labels } = child.metadata;
  const text = isOfMpiOperator(labels) ? /-worker-(\d+)$/.exec(name)?.[1] : labels?.[LabelKey.replicaIndex];
  return text !== undefined && /^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : undefined;
}

/** Like `replicaIndexOf`, but a child of an `unindexed` group, which has no index label, is at index 0. */
export function indexInGroup(child: Child, group: ReplicaCount): number | undefined {
  return group.unindexed ? 0 : replicaIndexOf(child);
}

export function ofReplicaType<T extends Child>(children: readonly T[], type: string): T[] {
  const wanted = type.toLowerCase();
  return children.filter((child) => replicaTypeOf(child) === wanted);
}
