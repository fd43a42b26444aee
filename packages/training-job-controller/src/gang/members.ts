import { isTerminating } from '@muster/labels';
import type { ChildResourceContext } from '../framework.ts';
import type { Group, Job } from '../job.ts';
import { waitsToStart } from '../pods/dependencies.ts';
import type { ReplicaState } from '../pods/replica-states.ts';
import { countNotUp, isFailureTolerated } from '../recovery/tolerated.ts';

/** The replicas of one type that a scheduler can count towards a PodGroup's `minMember`. */
export interface Members {
  readonly group: Group;
  readonly count: number;
}

/**
 * A scheduler places no pod of a group that has fewer than `minMember` pods. So a replica that will never again have
 * a pod that the scheduler counts is no member, or else no other replica's pod could be replaced.
 */
export function membersOf(
  job: Job,
  { framework, replicas }: ChildResourceContext,
  countsSucceededPods: boolean,
): Members[] {
  // While every replica is up, nothing has to be placed. Leaving the group as it is then saves a write for each pod
  // of a job that is finishing.
  const keepsSucceeded = countsSucceededPods || countNotUp({ framework, job }, replicas) === 0;
  // A pod whose sidecars we stop ends as Failed, and no scheduler counts such a pod.
  const hasPod = ({ pod, isPresent }: ReplicaState): boolean =>
    isPresent && !!pod && !isTerminating(pod) && !pod.isStopping;
  const gone = [
    ...replicas.inState('succeeded').filter((replica) => !keepsSucceeded || !hasPod(replica)),
    ...replicas.inState('failed').filter((replica) => isFailureTolerated({ framework, job }, replica)),
  ];
  return job.groups
    .filter(({ isPreparation }) => !isPreparation)
    .map((group) => ({
      group,
      count: group.replicas - gone.filter(({ type }) => type === group.type).length,
    }));
}

/** How many replicas of these groups have no pod because they wait for other replicas. */
export function countWaitingToStart(
  job: Job,
  { framework, replicas }: Pick<ChildResourceContext, 'framework' | 'replicas'>,
  groups = job.groups,
): number {
  return groups
    .filter((group) => waitsToStart({ framework, job }, group, replicas))
    .reduce(
      (sum, { type, replicas: wanted }) =>
        sum + wanted - replicas.all.filter((each) => each.type === type).length,
      0,
    );
}
