import { applyDefaults } from '@muster/crd-schema';
import { CommandError } from '../exit.ts';
import type { Replica } from './replica.ts';
import { labelOf, type Workload } from './workload.ts';

/** A replica, whether or not it has a pod. */
export type ReplicaRef = Pick<Replica, 'type' | 'index'>;

export interface ReplicaFlags {
  /** One or more types, with commas between them. */
  readonly type?: string | undefined;
  readonly index?: ReadonlySet<number> | undefined;
}

export const nameOf = ({ type, index }: ReplicaRef): string => `${type}-${index}`;

/** In lower case, and in the kind's order. */
export function replicaTypesOf(workload: Workload): string[] {
  if (workload.type === 'shuffle') return ['coordinator', 'server'];
  const { kind, object, trainJob } = workload;
  const types = applyDefaults(kind, object).groups.map(({ type }) => type.toLowerCase());
  // A TrainJob that waits for its runtime has no steps yet, and `logs -f` can still wait for the usual one.
  return trainJob && types.length === 0 ? ['node'] : types;
}

/**
 * Returns a function that picks the replicas asked for. They are sorted by replica type in the kind's order, so that
 * the master is followed even when not all can be.
 */
export function replicaFilter(
  workload: Workload,
  flags: ReplicaFlags,
): <T extends ReplicaRef>(replicas: readonly T[]) => T[] {
  const types = replicaTypesOf(workload);
  const wanted = flags.type?.toLowerCase().split(',');
  const unknown = wanted?.find((type) => !types.includes(type));
  if (unknown !== undefined) {
    throw new CommandError(
      `${labelOf(workload)} has no replica type '${unknown}' (its types are ${types.join(', ')})`,
    );
  }
  return (replicas) =>
    replicas
      .filter(({ type, index }) => (wanted?.includes(type) ?? true) && (flags.index?.has(index) ?? true))
      .sort((a, b) => types.indexOf(a.type) - types.indexOf(b.type) || a.index - b.index);
}
