import {
  type ClassifiedChildren,
  classifyByIndex,
  classifyChildren,
  type ClassifyOptions,
  type IndexedChildren,
} from './classify.ts';
import type { Child } from './metadata.ts';
import type { ClaimOptions } from './ownership.ts';
import { indexInGroup, type ReplicaCount, replicaName } from './replica.ts';

/** @deprecated Use `ClaimOptions`. */
export type Claimant<T> = ClaimOptions<T>;

/** @deprecated Use `ClassifyOptions`. */
export type Layout<T> = ClassifyOptions<T>;

/** @deprecated Use `ClassifiedChildren`, in which `slots` is named `replicas`. */
export interface Arrangement<T> extends Omit<ClassifiedChildren<T>, 'replicas'> {
  readonly slots: ClassifiedChildren<T>['replicas'];
}

/** @deprecated Use `classifyChildren`, in whose result `slots` is named `replicas`. */
export function arrange<T extends Child>(
  candidates: Iterable<T>,
  options: ClassifyOptions<T>,
): Arrangement<T> {
  const { replicas, ...others } = classifyChildren(candidates, options);
  return { ...others, slots: replicas };
}

/** @deprecated Use `IndexedChildren`, in which `slots` is named `byIndex`. */
export interface Indexed<T> extends Omit<IndexedChildren<T>, 'byIndex'> {
  readonly slots: IndexedChildren<T>['byIndex'];
}

/** @deprecated Use `classifyByIndex`, in whose result `slots` is named `byIndex`. */
export function groupByIndex<T extends Child>(
  children: Iterable<T>,
  job: string,
  group: ReplicaCount,
): Indexed<T> {
  const { byIndex, ...others } = classifyByIndex(children, job, group);
  return { ...others, slots: byIndex };
}

/** @deprecated Use `replicaName`. */
export const slotName: (job: string, group: ReplicaCount, index: number) => string = replicaName;

/** @deprecated Use `indexInGroup`. */
export const slotOf: typeof indexInGroup = indexInGroup;
