import { applyDefaults, MAX_REPLICAS, type MPIJobV2beta1Spec } from '@muster/crd-schema';
import { replicatedJobsOf } from '@muster/diagnosis';
import { CommandError } from '../exit.ts';
import { type ReplicaRef, replicaTypesOf } from './replica-filter.ts';
import { type JobWorkload, labelOf, type Workload } from './workload.ts';

/**
 * The replica types that train, in the order in which every framework numbers them. Parameter servers,
 * schedulers and evaluators have no rank, and a launcher has one only under `runLauncherAsWorker`.
 */
const RANKED_TYPES = ['chief', 'master', 'worker'];

/** The job's replicas, each at the position that is its rank. */
export function rankedReplicas(job: JobWorkload): ReplicaRef[] {
  const { groups } = applyDefaults(job.kind, job.object);
  return rankedTypes(job).flatMap((type) => {
    const count = groups.find((group) => group.type.toLowerCase() === type)?.replicas ?? 0;
    return Array.from({ length: Math.min(count, MAX_REPLICAS) }, (_, index) => ({ type, index }));
  });
}

/** The type of which a job usually has many: `worker`, or a TrainJob's `node`. */
export const workerTypeOf = (job: JobWorkload): string => rankedTypes(job).at(-1) ?? 'node';

function rankedTypes({ kind, object, trainJob }: JobWorkload): string[] {
  if (!trainJob) {
    const { runLauncherAsWorker } = (object.spec ?? {}) as Partial<MPIJobV2beta1Spec>;
    return [...(runLauncherAsWorker ? ['launcher'] : []), ...RANKED_TYPES];
  }
  const mpi = trainJob.runtime?.spec?.mlPolicy?.mpi;
  if (mpi) return [...(mpi.runLauncherAsNode ? ['launcher'] : []), 'node'];
  return [replicatedJobsOf(kind, object).find(({ step }) => step === 'trainer')?.name ?? 'node'];
}

export function replicaOfRank(workload: Workload, rank: number): ReplicaRef {
  if (workload.type === 'shuffle')
    throw new CommandError('a shuffle service has no ranks; use --type and --index');
  const ranked = rankedReplicas(workload);
  const found = ranked[rank];
  if (found) return found;
  // Without its runtime a TrainJob's size is not known, and only its pods can show whether it has this rank.
  if (workload.trainJob && !workload.trainJob.runtime) return { type: workerTypeOf(workload), index: rank };
  throw new CommandError(
    ranked.length > 0
      ? `${labelOf(workload)} has ranks 0 to ${ranked.length - 1}; --rank counts replicas, so with several processes in each, divide a process's rank by their number`
      : `no replica of ${labelOf(workload)} has a rank; use --type with one of ${replicaTypesOf(workload).join(', ')}`,
  );
}
