import { applyDefaults, MAX_REPLICAS, type MPIJobV2beta1Spec } from '@muster/crd-schema';
import { CommandError } from '../exit.ts';
import { type ReplicaRef, replicaTypesOf } from './replica-filter.ts';
import { type JobWorkload, labelOf, type Workload } from './workload.ts';

/**
 * The replica types that train, in the order in which every framework numbers them. Parameter servers,
 * schedulers and evaluators have no rank, and a launcher has one only under `runLauncherAsWorker`.
 */
const RANKED_TYPES = ['chief', 'master', 'worker'];

/** The job's replicas, each at the position that is its rank. */
export function rankedReplicas({ kind, object }: JobWorkload): ReplicaRef[] {
  const { groups } = applyDefaults(kind, object);
  const { runLauncherAsWorker } = (object.spec ?? {}) as Partial<MPIJobV2beta1Spec>;
  return [...(runLauncherAsWorker ? ['launcher'] : []), ...RANKED_TYPES].flatMap((type) => {
    const count = groups.find((group) => group.type.toLowerCase() === type)?.replicas ?? 0;
    return Array.from({ length: Math.min(count, MAX_REPLICAS) }, (_, index) => ({ type, index }));
  });
}

export function replicaOfRank(workload: Workload, rank: number): ReplicaRef {
  if (workload.type === 'shuffle')
    throw new CommandError('a shuffle service has no ranks; use --type and --index');
  const ranked = rankedReplicas(workload);
  const found = ranked[rank];
  if (found) return found;
  throw new CommandError(
    ranked.length > 0
      ? `${labelOf(workload)} has ranks 0 to ${ranked.length - 1}; --rank counts replicas, so with several processes in each, divide a process's rank by their number`
      : `no replica of ${labelOf(workload)} has a rank; use --type with one of ${replicaTypesOf(workload).join(', ')}`,
  );
}
