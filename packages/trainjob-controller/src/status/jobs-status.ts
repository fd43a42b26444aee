// `jobsStatus` counts Jobs, and not pods. Kueue reads it to learn when a job's quota is free.

import type { ReplicatedJobStatus, TrainingRecord } from '@muster/crd-schema';
import { replicaIndexOf, replicaTypeOf } from '@muster/labels';
import {
  type Group,
  hasEnded,
  isReadyOrSucceeded,
  lastIncident,
  type ReconcileContext,
  type ReplicaStates,
  replicaStatesOf,
  waitsToStart,
} from '@muster/training-job-controller/engine';
import { jobIndexOf } from '../groups.ts';
import { allReplicas, indexedJobsOf, isComplete } from '../indexed-jobs.ts';
import { resolvedOf } from '../resolved-of.ts';

export interface JobsStatus {
  readonly entries: ReplicatedJobStatus[];
  /** Whether every Job that can have pods is ready or complete. */
  readonly areAllReady: boolean;
}

export interface NextState {
  /** The record as it is about to be stored. */
  readonly record: TrainingRecord;
  readonly isSuspended: boolean;
  readonly hasFailed: boolean;
}

export function jobsStatusOf(
  context: ReconcileContext,
  stored: readonly ReplicatedJobStatus[],
  { record, isSuspended, hasFailed }: NextState,
): JobsStatus {
  const { job } = context;
  const replicas = replicaStatesOf({ ...context, record });
  const last = lastIncident(record);
  const failedType = hasFailed && last?.action === 'Fail' ? last.first?.type : undefined;
  let areAllReady = true;
  const entries = resolvedOf(job).replicatedJobs.flatMap(({ name, jobs }) => {
    const group = job.group(name);
    if (!group) return [];
    const { succeeded, ready } = countUp(group, replicas);
    const isWaiting = waitsToStart(context, group, replicas) !== undefined;
    areAllReady &&= isWaiting || ready + succeeded === jobs;
    // JobSet makes a Job only once its dependencies are met, and one that does not exist is not suspended.
    const before = stored.find((each) => each.name === name);
    const exists = !isWaiting || !!before?.active || !!before?.suspended;
    return {
      name,
      ready: isSuspended || hasFailed || record.restarting ? 0 : ready,
      succeeded,
      failed: Number(name === failedType),
      active: countActive(context, name),
      suspended: isSuspended && exists ? jobs - succeeded : 0,
    };
  });
  return { entries, areAllReady };
}

/** For a job that has finished, or whose runtime is not known. Nothing changes but that its pods stop. */
export function asPodsStop(
  context: ReconcileContext,
  stored: readonly ReplicatedJobStatus[],
): ReplicatedJobStatus[] {
  return stored.map((entry) => {
    const active = Math.min(entry.active, countActive(context, entry.name));
    return { ...entry, active, ready: Math.min(entry.ready, active) };
  });
}

function countUp(group: Group, replicas: ReplicaStates): { succeeded: number; ready: number } {
  const up = indexedJobsOf(group, replicas).filter((each) => allReplicas(each, isReadyOrSucceeded));
  const succeeded = up.filter(isComplete).length;
  return { succeeded, ready: up.length - succeeded };
}

/** A pod that is being deleted still counts. Its accelerators are in use until it has stopped, and Kueue waits for that. */
function countActive({ job, pods }: ReconcileContext, type: string): number {
  const group = job.group(type) ?? {};
  const live = pods.owned.filter((pod) => !hasEnded(pod.phase) && replicaTypeOf(pod) === type);
  return new Set(live.map((pod) => jobIndexOf(group, replicaIndexOf(pod) ?? 0))).size;
}
