import { replicaTypeOf } from '@muster/labels';
import { failedPodCount } from '../batch-job/state.ts';
import type { JobContext } from '../context.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';

type Counts = ReturnType<ReplicaStates['counts']>;

/** One type's counts in the status of a job that is active, or is ending. */
export function countsOf(context: JobContext, replicas: ReplicaStates, type: string): Counts {
  const { framework, batch } = context;
  const byState = replicas.counts(type);
  const counts = framework.upstreamCompat?.countsRunningPods
    ? {
        ...byState,
        active: runningPodCount(context, type),
        failed: replicas.inState('failed').filter((each) => each.type === type).length,
      }
    : byState;
  if (type !== batch?.group.type) return counts;
  return {
    ...counts,
    failed: failedPodCount(batch),
    ...(batch.job?.isComplete && { active: 0, succeeded: 1 }),
  };
}

/** Unlike a replica's state, this includes pods that are terminating, since those still use their nodes. */
export function runningPodCount({ pods }: JobContext, type: string): number {
  return pods.owned.filter((pod) => pod.phase === 'Running' && replicaTypeOf(pod) === type.toLowerCase())
    .length;
}
