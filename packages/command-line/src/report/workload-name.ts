import type { Workload } from '../cluster/workload.ts';

/** How a report names a job or a shuffle service. */
export interface WorkloadName {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
}

export function nameOf({ kind, object: { metadata } }: Workload): WorkloadName {
  return { kind: kind.kind, namespace: metadata.namespace, name: metadata.name };
}

/** Such as `vision/pytorchjob/mnist`. */
export const titleOf = ({ namespace, kind, name }: WorkloadName): string =>
  `${namespace}/${kind.toLowerCase()}/${name}`;
