// What is done to a batch Job that exists. Its template is never changed: to apply a new one, the Job is replaced.

import { type Action, deleteChild, patchChild } from '@muster/controller-runtime';
import { isTerminating, matches } from '@muster/labels';
import { WATCH_LABELS } from '../child-resources/source.ts';
import { type CachedPod, hasEnded } from '../pods/cached-pod.ts';
import { deletePod, podsToStop, stopForFailure, stopPods } from '../pods/plan-pods.ts';
import type { RecoveryContext } from '../policy.ts';
import { batchJobs } from './source.ts';
import { hasJobEnded, isOfBatchJob } from './state.ts';

/** Deletes the Job, and once that is gone, any of its pods that the garbage collector has not got to. */
export function deleteBatchJob({ batch }: RecoveryContext): Action[] {
  if (batch?.job) return isTerminating(batch.job) ? [] : [deleteChild(batchJobs, batch.job)];
  return (batch?.pods ?? []).filter((pod) => !isTerminating(pod)).map((pod) => deletePod(pod));
}

/**
 * For an Active job, of whose pods `toDelete` are to go. A Job that another operator or Kueue has suspended may have a
 * template from before the training job was admitted, so it is replaced and not resumed.
 */
export function reconcileBatchJob(context: RecoveryContext, toDelete: readonly CachedPod[]): Action[] {
  const batchJob = context.batch?.job;
  if (batchJob?.isSuspended || toDelete.some(isOfBatchJob)) return deleteBatchJob(context);
  if (!batchJob || matches(batchJob.metadata.labels, WATCH_LABELS)) return [];
  return [patchChild(batchJobs, batchJob, { metadata: { labels: WATCH_LABELS } })];
}

/**
 * Ends the Job of a finished training job, and keeps its pod's log. To suspend a Job deletes its running pod, so that
 * pod is stopped first. The Job controller waits ten seconds before it replaces a failed pod, which leaves time for that.
 */
export function stopBatchJob(context: RecoveryContext): Action[] {
  const { job: batchJob, pods = [] } = context.batch ?? {};
  if (!batchJob || batchJob.isSuspended || hasJobEnded(batchJob)) return [];
  if (pods.some(({ phase }) => phase === 'Succeeded')) return [];
  const running = pods.filter((pod) => pod.node && !hasEnded(pod.phase) && !isTerminating(pod));
  if (running.length === 0) return [patchChild(batchJobs, batchJob, { spec: { suspend: true } })];
  const stoppedByPolicy = new Set(podsToStop(context).map(({ pod }) => pod));
  return stopPods(running.filter((pod) => !stoppedByPolicy.has(pod)).map(stopForFailure), context.writeLimit);
}
