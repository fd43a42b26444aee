import { applyDefaults, MAX_REPLICAS } from '@muster/crd-schema';
import type { ReplicaRef } from './replica-filter.ts';
import type { JobWorkload } from './workload.ts';

/**
 * The replica types that train, in the order in which every framework numbers them. Launchers, parameter servers,
 * schedulers and evaluators have no rank.
 */
const RANKED_TYPES = ['chief', 'master', 'worker'];

/** The job's replicas, each at the position that is its rank. */
export function rankedReplicas({ kind, object }: JobWorkload): ReplicaRef[] {
  const { groups } = applyDefaults(kind, object);
  return RANKED_TYPES.flatMap((type) => {
    const count = groups.find((group) => group.type.toLowerCase() === type)?.replicas ?? 0;
    return Array.from({ length: Math.min(count, MAX_REPLICAS) }, (_, index) => ({ type, index }));
  });
}
