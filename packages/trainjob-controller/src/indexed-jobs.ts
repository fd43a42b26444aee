import type { Group, ReplicaState, ReplicaStates } from '@muster/training-job-controller/engine';
import { jobIndexOf } from './groups.ts';

/** The replicas that Trainer would run as one Indexed Job. Limits, success and the status go by these. */
export interface IndexedJob {
  readonly group: Group;
  readonly jobIndex: number;
  /** Those that have a pod, or have succeeded. */
  readonly replicas: readonly ReplicaState[];
}

/** A group's Jobs, other than those that have no replica yet. */
export function indexedJobsOf(group: Group, replicas: ReplicaStates): IndexedJob[] {
  const byIndex = new Map<number, ReplicaState[]>();
  for (const replica of replicas.all.filter(({ type }) => type === group.type)) {
    const jobIndex = jobIndexOf(group, replica.index);
    const own = byIndex.get(jobIndex) ?? [];
    own.push(replica);
    byIndex.set(jobIndex, own);
  }
  return [...byIndex].map(([jobIndex, own]) => ({ group, jobIndex, replicas: own }));
}

/** Whether the Job has all its replicas, and each passes the test. */
export function allReplicas(
  { group, replicas }: IndexedJob,
  test: (replica: ReplicaState) => boolean,
): boolean {
  return replicas.length === group.podsPerJob && replicas.every(test);
}

export const isComplete = (job: IndexedJob): boolean =>
  allReplicas(job, ({ state }) => state === 'succeeded');
