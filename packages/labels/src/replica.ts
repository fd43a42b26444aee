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

/** Selects every pod and Service of one job. */
export function jobSelector(controller: string, job: string): Labels {
  return { [LabelKey.operatorName]: controller, [LabelKey.jobName]: job };
}

/** Narrows a job's selector to one replica type, and with an index to one replica. */
export function replicaLabels(selector: Labels, type: string, index?: number): Labels {
  const labels = { ...selector, [LabelKey.replicaType]: type.toLowerCase() };
  return index === undefined ? labels : { ...labels, [LabelKey.replicaIndex]: String(index) };
}

/** The name of a replica's pod and of its Service. A type that only ever has one replica may leave out the index. */
export function replicaName(job: string, type: string, index?: number): string {
  return `${job}-${type.toLowerCase()}${index === undefined ? '' : `-${index}`}`;
}

/** In lower case, as labels hold it. */
export function replicaTypeOf(child: Child): string | undefined {
  return child.metadata.labels?.[LabelKey.replicaType];
}

/** `undefined` unless the label is a whole number written the way that `replicaLabels` writes one. */
export function replicaIndexOf(child: Child): number | undefined {
  const text = child.metadata.labels?.[LabelKey.replicaIndex];
  return text !== undefined && /^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : undefined;
}

export function ofReplicaType<T extends Child>(children: readonly T[], type: string): T[] {
  const wanted = type.toLowerCase();
  return children.filter((child) => replicaTypeOf(child) === wanted);
}
