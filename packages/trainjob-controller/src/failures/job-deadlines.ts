// The `activeDeadlineSeconds` of a replicated job's own template. It counts from the first pod of that replicated job.

import { earliest, timestamp } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import type { JobContext, ReplicaStates } from '@muster/training-job-controller/engine';
import type { ReplicatedJob } from '../resolve/resolved-job.ts';
import { resolvedOf } from '../resolved-of.ts';

/** In milliseconds since the epoch. */
export function deadlineOf(
  record: TrainingRecord,
  { name, activeDeadlineSeconds }: ReplicatedJob,
): number | undefined {
  const startedAt = Date.parse(record.groupStarts?.[name] ?? '');
  return activeDeadlineSeconds === undefined || Number.isNaN(startedAt)
    ? undefined
    : startedAt + activeDeadlineSeconds * 1000;
}

export function nextDeadline({ job, record, now }: JobContext): number | undefined {
  const deadlines = resolvedOf(job).replicatedJobs.map((each) => deadlineOf(record, each));
  return earliest(...deadlines.filter((at) => at !== undefined && at > now));
}

export function withGroupStarts({ job, record, now }: JobContext, replicas: ReplicaStates): TrainingRecord {
  const live = replicas.inState('pending', 'running');
  const started = resolvedOf(job)
    .replicatedJobs.filter(
      (each) => each.activeDeadlineSeconds !== undefined && deadlineOf(record, each) === undefined,
    )
    .filter(({ name }) => live.some(({ type }) => type === name))
    .map(({ name }) => [name, timestamp(now)]);
  return started.length === 0
    ? record
    : { ...record, groupStarts: { ...record.groupStarts, ...Object.fromEntries(started) } };
}
