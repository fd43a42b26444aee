import {
  type Action,
  type ChildPlan,
  combine,
  type DeleteAction,
  namesTaken,
  normal,
  type PatchAction,
  targetOf,
  warning,
} from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { createBatchJob } from '../batch-job/create.ts';
import { isOfBatchJob } from '../batch-job/state.ts';
import type { ReconcileContext } from '../engine.ts';
import { takesWrapper } from '../in-place/requirements.ts';
import type { Group } from '../job.ts';
import { counters } from '../metrics.ts';
import type { PodToStop, RecoveryContext } from '../policy.ts';
import { annotatedGraceSeconds } from '../recovery/grace.ts';
import { podBytes } from '../size.ts';
import { buildPod, createPod, templateWarnings } from './build-pod.ts';
import { type CachedPod, hasEnded } from './cached-pod.ts';
import { waitsToStart } from './dependencies.ts';
import type { ReplicaStates } from './replica-states.ts';

/**
 * A pod may be large, through its template or a list of all its peers. To bound a plan's memory, a pod counts against
 * the write limit once for each this many bytes.
 */
const TYPICAL_POD_BYTES = 8000;

/** Creates a pod for every replica that has none and has not succeeded. */
export function createMissingPods(context: ReconcileContext, replicas: ReplicaStates): ChildPlan {
  const { framework, job, record, pods, writeLimit } = context;
  const adopted = new Set(pods.adopt);
  const actions: Action[] = [];
  const nameHolders: CachedPod[] = [];
  let batchJobPlan: ChildPlan = {};
  let writesLeft = writeLimit;

  const creationOrder = ({ type }: Group): number => Number(type === framework.createdLast);
  for (const group of job.groups.toSorted((a, b) => creationOrder(a) - creationOrder(b))) {
    if (writesLeft <= 0 || waitsToStart(context, group, replicas)) continue;
    // Only a wrapper can wait at the barrier of a restart in place.
    if (record.restarting && !takesWrapper(job, group)) continue;
    if (group.inBatchJob) {
      // A Job's pods start the attempt of its template, so during a restart in place the Job is not created yet.
      if (!replicas.get(group.type, 0) && !record.restarting) batchJobPlan = createBatchJob(context, group);
      continue;
    }
    const warnings = templateWarnings(context, group);
    let writesPerPod: number | undefined;
    for (let index = 0; index < group.replicas && writesLeft > 0; index += 1) {
      if (replicas.get(group.type, index)) continue;
      const holder = context.findPod(job.podName(group.type, index));
      if (holder) {
        if (!adopted.has(holder)) nameHolders.push(holder);
        continue;
      }
      actions.push(createPod(buildPod(context, group, index), warnings));
      writesPerPod ??= Math.max(1, podBytes(framework, job, group) / TYPICAL_POD_BYTES);
      writesLeft -= writesPerPod;
    }
  }
  return combine({ actions }, batchJobPlan, namesTaken(Pods, nameHolders, job));
}

/**
 * Deletes up to `limit` of the pods that are not already terminating. A batch Job would replace its pod, and count
 * that as a failure, so such pods are left to `deleteBatchJob`.
 */
export function deletePods(pods: readonly CachedPod[], limit: number, why?: string): DeleteAction[] {
  return pods
    .filter((pod) => !isTerminating(pod) && !isOfBatchJob(pod))
    .slice(0, limit)
    .map((pod) => deletePod(pod, why));
}

/** Deletes pods in a whole-job restart. */
export function deleteForRestart(
  { job, writeLimit }: RecoveryContext,
  pods: readonly CachedPod[],
): DeleteAction[] {
  const gracePeriodSeconds = annotatedGraceSeconds(job);
  return deletePods(pods, writeLimit).map((action) => ({
    ...action,
    ...(gracePeriodSeconds && { gracePeriodSeconds }),
  }));
}

/** `why` is added to the event's message. */
export function deletePod(pod: CachedPod, why?: string): DeleteAction {
  return {
    verb: 'delete',
    resource: Pods,
    target: targetOf(pod),
    onSuccess: [
      normal('SuccessfulDeletePod', `Deleted pod ${pod.metadata.name}${why ? `, ${why}` : ''}`),
      { counter: counters.podsDeleted },
    ],
    onFailure: [warning('FailedDeletePod', `Could not delete pod ${pod.metadata.name}`)],
  };
}

export function podsToStop(context: RecoveryContext): PodToStop[] {
  return context.policies.flatMap((policy) => policy.podsToStop?.(context) ?? []);
}

/** Stops up to `limit` pods. The kubelet stops a pod that is past its `activeDeadlineSeconds`, and keeps its logs. */
export function stopPods(toStop: readonly PodToStop[], limit: number): PatchAction[] {
  return toStop
    .filter(({ pod, hasStopped }) => !pod.isStopping && !hasStopped)
    .slice(0, limit)
    .map(({ pod, onSuccess, onFailure }) => ({
      verb: 'patch',
      resource: Pods,
      target: targetOf(pod),
      type: 'merge',
      body: { spec: { activeDeadlineSeconds: 1 } },
      onSuccess,
      onFailure,
    }));
}

/**
 * Ends the pods of a job that one of Muster's policies has failed. Kubeflow's default is to leave a failed job's pods
 * running, but a user who sets a stall timeout, for one, does so to get the accelerators back.
 */
export function stopRemainingPods(context: RecoveryContext): Action[] {
  return endPods(context, context.pods.owned, stopForFailure);
}

/** Ends those of `pods` that have not ended, and keeps their logs. */
export function endPods(
  { writeLimit }: RecoveryContext,
  pods: readonly CachedPod[],
  describe: (pod: CachedPod) => PodToStop,
): Action[] {
  const remaining = pods.filter((pod) => !hasEnded(pod.phase) && !isTerminating(pod) && !isOfBatchJob(pod));
  const toStop = remaining.filter(({ node }) => node !== undefined).map(describe);
  // Only a kubelet stops a pod. One that has no node has no log to keep either, and would still be scheduled.
  const unscheduled = remaining.filter(({ node }) => node === undefined);
  return [...stopPods(toStop, writeLimit), ...deletePods(unscheduled, writeLimit)];
}

export function stopForFailure(pod: CachedPod): PodToStop {
  return {
    pod,
    // A deadline would replace the reason of its own failure with DeadlineExceeded.
    hasStopped: pod.isEnding,
    onSuccess: [normal('StoppedPod', `Stopped pod ${pod.metadata.name}, because the job has failed`)],
    onFailure: [warning('FailedStopPod', `Could not stop pod ${pod.metadata.name}`)],
  };
}
