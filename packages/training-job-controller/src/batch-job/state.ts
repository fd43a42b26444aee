// A replica that runs as a batch Job has a series of pods, with random names, that are the Job's children and not the
// training job's. The latest of them stands for the replica, so that states, failures and policies apply to it as to
// any other pod.

import type { ObservedState } from '@muster/controller-runtime';
import {
  type ClassifiedChildren,
  controllerOf,
  isControlledBy,
  launchersInOrder,
  matches,
  predates,
  replicaTypeOf,
  type WithCreationTime,
} from '@muster/labels';
import type { Group, Job } from '../job.ts';
import { type CachedPod, hasEnded } from '../pods/cached-pod.ts';
import { batchJobs, type CachedBatchJob } from './source.ts';

export interface BatchJobState {
  readonly group: Group;
  /** The Job, if it exists and belongs to this training job. One that was deleted once it had ended is shown once more. */
  readonly job: CachedBatchJob | undefined;
  /** Its pods, oldest first. While there is no Job, they are those that the last one has left. */
  readonly pods: readonly CachedPod[];
  /** Pods with the same labels and hostname that belong to an earlier Job, or that run although they have no Job. */
  readonly otherPods: readonly CachedPod[];
}

export const isOfBatchJob = (pod: CachedPod): boolean => controllerOf(pod)?.apiVersion === 'batch/v1';

export const hasJobEnded = ({ isComplete, failedReason }: CachedBatchJob): boolean =>
  isComplete || failedReason !== undefined;

/** `candidates` are the pods whose labels name the training job, and `stored` says when that was created. */
export function batchJobStateOf(
  owner: Job,
  stored: WithCreationTime,
  candidates: readonly CachedPod[],
  observed: ObservedState,
): BatchJobState | undefined {
  const group = owner.groups.find(({ inBatchJob }) => inBatchJob);
  if (!group) return undefined;
  const name = owner.podName(group.type);
  const holder = observed.find(batchJobs, name);
  // A Job from mpi-operator may have a time to live, and so be deleted as soon as it ends.
  const justEnded = observed.deleted(batchJobs).find(hasJobEnded);
  const job = holder && isControlledBy(holder, owner) ? holder : justEnded;
  const isRunningOrphan = (pod: CachedPod): boolean =>
    !controllerOf(pod) && !hasEnded(pod.phase) && replicaTypeOf(pod) === group.type.toLowerCase();
  const labelled = candidates
    .filter((pod) => (isOfBatchJob(pod) && controllerOf(pod)?.name === name) || isRunningOrphan(pod))
    .filter((pod) => matches(pod.metadata.labels, owner.selector));
  const all = launchersInOrder(labelled, ({ phase }) => hasEnded(phase));
  const isOwn = (pod: CachedPod): boolean =>
    job ? isControlledBy(pod, job.metadata) : !holder && isOfBatchJob(pod) && !predates(pod, stored);
  return { group, job, pods: all.filter(isOwn), otherPods: all.filter((pod) => !isOwn(pod)) };
}

export function withBatchJobPods(
  children: ClassifiedChildren<CachedPod>,
  batch: BatchJobState | undefined,
): ClassifiedChildren<CachedPod> {
  const latest = batch?.pods.at(-1);
  if (!batch || !latest) return children;
  return {
    ...children,
    owned: [...children.owned, ...batch.pods],
    replicas: new Map([...children.replicas, [batch.group.type, new Map([[0, latest]])]]),
  };
}

/** The Job's own count lags behind its pods, and also includes those that have been deleted. */
export function failedPodCount({ job, pods }: BatchJobState, aboutToFail = 0): number {
  return Math.max(job?.failed ?? 0, pods.filter(({ phase }) => phase === 'Failed').length + aboutToFail);
}
