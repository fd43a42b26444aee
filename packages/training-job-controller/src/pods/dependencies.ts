// Groups that start in an order, as a TrainJob's do. A group's `dependsOn` names only groups that come before it.

import type { JobContext } from '../context.ts';
import type { Dependency, Group, Job } from '../job.ts';
import type { CachedPod } from './cached-pod.ts';
import { isDoneForGood, type ReplicaState, type ReplicaStates } from './replica-states.ts';

/** A sentence that says what a group's pods wait for, if they must not be created yet. It holds no changing count. */
export function waitsToStart(
  { framework, job }: Pick<JobContext, 'framework' | 'job'>,
  { type, dependsOn = [] }: Group,
  replicas: ReplicaStates,
): string | undefined {
  // A dependency holds up only the start. A pod that is ready now and then must not keep a replacement from being created.
  const hasStarted = (): boolean =>
    replicas.all.some((replica) => replica.type === type && replica.state !== 'removing');
  const unmet = dependsOn.find((dependency) => !isMet(job, dependency, replicas));
  return unmet && !hasStarted()
    ? `The ${type} pods start once ${unmet.type} is ${unmet.status.toLowerCase()}`
    : framework.waitsToStart?.(job, type, replicas);
}

export const isReadyOrSucceeded = ({ state, pod }: ReplicaState): boolean =>
  state === 'succeeded' || (state === 'running' && !!pod?.isReady);

function isMet(job: Job, { type, status }: Dependency, replicas: ReplicaStates): boolean {
  if (status === 'Complete') return replicas.isComplete(job, type);
  const ready = replicas.all.filter((replica) => replica.type === type && isReadyOrSucceeded(replica));
  return ready.length >= job.count(type);
}

/** Whether the group starts only after another that every attempt runs, as an MPI launcher does after its nodes. */
export function startsAfterPeers(job: Job, { dependsOn = [] }: Group): boolean {
  return dependsOn.some(({ type }) => !job.group(type)?.isPreparation);
}

/** The replicas of those of `groups` that are complete. */
export function ofCompleteGroups(
  job: Job,
  groups: readonly Group[],
  replicas: ReplicaStates,
): ReplicaState[] {
  return groups
    .filter(({ type }) => replicas.isComplete(job, type))
    .flatMap(({ type }) => replicas.inState('succeeded').filter((replica) => replica.type === type));
}

/** The job's pods, without those that outlast a restart. */
export function podsOfAttempt({ job, record, pods }: JobContext): readonly CachedPod[] {
  const done = new Set(
    job.groups
      .filter(({ runsOnce }) => runsOnce)
      .flatMap((group) =>
        [...(pods.replicas.get(group.type) ?? [])].flatMap(([index, pod]) =>
          isDoneForGood(record, group, index) ? [pod] : [],
        ),
      ),
  );
  return done.size === 0 ? pods.owned : pods.owned.filter((pod) => !done.has(pod));
}
