// A TrainJob's status has no start time, no counts of pods, and no condition while the job runs. This file works those
// out from its record, to give a status of the form that the engine and the command line read.

import { withWaits } from '@muster/controller-runtime';
import {
  type JobCondition,
  type JobStatus,
  type ReplicaStatus,
  TrainJob,
  type TrainingRecord,
  type TrainJobStatus,
} from '@muster/crd-schema';
import { lastIncident, openIncident, restartMessage } from '@muster/training-job-controller/engine';
import type { ResolvedJob } from '../resolve/resolved-job.ts';
import { conditionOf, finalConditionOf } from '../status/conditions.ts';

export interface StoredState {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string | undefined;
    readonly creationTimestamp?: string | undefined;
  };
  readonly status: TrainJobStatus;
  readonly record: TrainingRecord;
}

export function engineStatusOf(job: StoredState, resolved: ResolvedJob): JobStatus {
  const conditions = conditionsOf(job);
  if (conditions.length === 0) return {};
  const startTime = startTimeOf(job);
  const completionTime = finalConditionOf(job.status)?.lastTransitionTime;
  return {
    conditions,
    replicaStatuses: replicaStatusesOf(job, resolved),
    ...(startTime && { startTime }),
    ...(completionTime && { completionTime }),
  };
}

/** The same with the waits at the end of the last message, where the other kinds have them. */
export function withRecordedWaits(job: StoredState, status: JobStatus): JobStatus {
  const { waits = [] } = job.record;
  if (waits.length === 0 || finalConditionOf(job.status)) return status;
  const { conditions = [created(job)] } = status;
  const named = withWaits(
    conditions.at(-1)?.message ?? '',
    waits.map((message) => ({ message })),
  );
  return {
    ...status,
    conditions: conditions.map((each) => (each === conditions.at(-1) ? { ...each, message: named } : each)),
  };
}

/**
 * The record has it, unless its update was refused or Trainer started the job. The status then gives what Trainer would
 * count the deadline from.
 */
function startTimeOf({ metadata, status, record }: StoredState): string | undefined {
  const suspended = conditionOf(status, 'Suspended');
  const resumedAt = suspended?.status === 'False' ? suspended.lastTransitionTime : undefined;
  if (resumedAt && !(Date.parse(record.startTime ?? '') >= Date.parse(resumedAt))) return resumedAt;
  const hasRun = status.jobsStatus?.some(({ active, succeeded, failed }) => active + succeeded + failed > 0);
  return record.startTime ?? (hasRun ? metadata.creationTimestamp : undefined);
}

const titleOf = ({ metadata }: StoredState): string =>
  `${TrainJob.kind} ${metadata.namespace}/${metadata.name}`;

function derived(type: JobCondition['type'], message: string, at: string | undefined): JobCondition {
  return { type, status: 'True', reason: TrainJob.kind + type, message, lastTransitionTime: at };
}

const created = (job: StoredState): JobCondition =>
  derived('Created', `${titleOf(job)} is created.`, job.metadata.creationTimestamp);

/** The job's state is last, as in the other kinds. */
function conditionsOf(job: StoredState): JobCondition[] {
  const { status, record } = job;
  const final = finalConditionOf(status);
  const suspended = conditionOf(status, 'Suspended');
  if (!final && !suspended && !status.jobsStatus && !record.startTime) return [];
  if (final) return [created(job), { ...final, type: final.type === 'Complete' ? 'Succeeded' : 'Failed' }];
  return [
    created(job),
    ...(suspended ? [{ ...suspended, type: 'Suspended' as const }] : []),
    ...(suspended?.status === 'True' ? [] : activity(job)),
  ];
}

function activity(job: StoredState): JobCondition[] {
  const { metadata, record } = job;
  const { phase, since } = record.time ?? {};
  if (record.restarting || (phase === 'recovering' && openIncident(record))) {
    const named = { kind: TrainJob.kind, name: metadata.name, namespace: metadata.namespace ?? '' };
    const incident = lastIncident(record);
    return [derived('Restarting', restartMessage({ job: named }, incident), incident?.at)];
  }
  const isRunning = phase === 'running' || phase === 'stalled' || phase === 'recovering';
  return isRunning ? [derived('Running', `${titleOf(job)} is running.`, since)] : [];
}

/** The status counts whole Jobs, so pods count as active only once all those of their Job are ready. */
function replicaStatusesOf(
  { status, record }: StoredState,
  resolved: ResolvedJob,
): Record<string, ReplicaStatus> {
  const entries = resolved.replicatedJobs.map(({ name, podsPerJob }) => {
    const jobs = status.jobsStatus?.find((each) => each.name === name);
    const { ready = 0, succeeded: complete = 0, failed = 0 } = jobs ?? {};
    const succeeded = Math.max(complete * podsPerJob, record.succeeded.get(name)?.size ?? 0);
    const active = (ready + complete) * podsPerJob - succeeded;
    return [
      name,
      { ...(active > 0 && { active }), ...(succeeded > 0 && { succeeded }), ...(failed > 0 && { failed }) },
    ];
  });
  return Object.fromEntries(entries);
}
