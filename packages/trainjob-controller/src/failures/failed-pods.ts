// Each Job has a `backoffLimit` of its own, so the record counts failed pods by Job.

import type { TrainingRecord } from '@muster/crd-schema';
import type { FailureDecision, ReplicaState } from '@muster/training-job-controller/engine';
import { jobIndexOf } from '../groups.ts';

/** The replicas whose pods these decisions replace at the cost of a retry. */
export function retriedReplicas(decisions: readonly FailureDecision[]): ReplicaState[] {
  return decisions.flatMap(({ action, failure }) => (action === 'Restart' && failure.replica) || []);
}

export function failedPodsOf(
  { failedPods = new Map() }: TrainingRecord,
  type: string,
  jobIndex: number,
): number {
  const [count = 0] = [...failedPods].find(([, byType]) => byType.get(type)?.has(jobIndex)) ?? [];
  return count;
}

function* entriesOf({
  failedPods,
}: TrainingRecord): Generator<{ type: string; jobIndex: number; count: number }> {
  for (const [count, byType] of failedPods ?? [])
    for (const [type, indexes] of byType) for (const jobIndex of indexes) yield { type, jobIndex, count };
}

/** The whole-job restarts that have counted. The engine's `replacements` is the sum of those and of the failed pods. */
export function countedRestarts(record: TrainingRecord): number {
  return Math.max(
    0,
    [...entriesOf(record)].reduce((left, { count }) => left - count, record.replacements),
  );
}

export function withFailedPods(record: TrainingRecord, failed: readonly ReplicaState[]): TrainingRecord {
  if (failed.length === 0) return record;
  const byJob = new Map([...entriesOf(record)].map((entry) => [`${entry.type}/${entry.jobIndex}`, entry]));
  for (const { type, group, index } of failed) {
    const jobIndex = jobIndexOf(group, index);
    const key = `${type}/${jobIndex}`;
    byJob.set(key, { type, jobIndex, count: (byJob.get(key)?.count ?? 0) + 1 });
  }

  const failedPods = new Map<number, Map<string, Set<number>>>();
  for (const { type, jobIndex, count } of byJob.values()) {
    const byType = failedPods.get(count) ?? new Map<string, Set<number>>();
    failedPods.set(count, byType.set(type, (byType.get(type) ?? new Set<number>()).add(jobIndex)));
  }
  return { ...record, failedPods };
}
