import type { JobContext } from '../context.ts';
import { isAtBarrier } from '../pods/cached-pod.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';

/** Whether the job keeps running without this replica if its pod fails, as TensorFlow's dynamic workers allow. */
export function isFailureTolerated(
  { framework, job }: Pick<JobContext, 'framework' | 'job'>,
  { group }: Pick<ReplicaState, 'group'>,
): boolean {
  return group.restartPolicy === 'Never' && (framework.survivesLossOf?.(job, group.type) ?? false);
}

/** How many replicas are neither running nor succeeded. A tolerated failure is never replaced, so it is left out. */
export function countNotUp(context: Pick<JobContext, 'framework' | 'job'>, replicas: ReplicaStates): number {
  const tolerated = replicas.inState('failed').filter((replica) => isFailureTolerated(context, replica));
  const up = replicas.inState('running', 'succeeded').filter(({ pod }) => !pod || !isAtBarrier(pod));
  return replicas.countDue(context.job) - up.length - tolerated.length;
}
