import type { Count, CounterSpec } from '@muster/controller-runtime';
import { applyDefaults, type TimeAccount, type TrainingKind } from '@muster/crd-schema';
import type { CachedJob } from '../job-source.ts';
import { finalConditionOf } from '../status/conditions.ts';
import { countAccelerators } from './accelerators.ts';
import { accountOf, phaseOf, secondsUntil, TIME_PHASES } from './time-account.ts';

// They grow only when an interval ends. Until then it may turn out to have been a stall, and a counter cannot go back.
export const timeCounters = {
  seconds: {
    name: 'muster_training_job_seconds_total',
    help: 'The time that jobs have spent in each phase, counted when they leave it.',
    labelNames: ['job_namespace', 'framework', 'phase'],
  },
  acceleratorSeconds: {
    name: 'muster_training_accelerator_seconds_total',
    help: "The same time, multiplied by each job's accelerators.",
    labelNames: ['job_namespace', 'framework', 'phase'],
  },
} as const satisfies Record<string, CounterSpec>;

/**
 * Counts an account's present interval, which ends at that time. Prometheus misses the first increase of a new series,
 * so the other phases are counted by 0.
 */
export function countInterval(
  kind: TrainingKind,
  namespace: string,
  account: TimeAccount,
  at: number,
): Count[] {
  return TIME_PHASES.filter((phase) => phase !== 'unknown').flatMap((phase) => {
    const labels = { job_namespace: namespace, framework: kind.framework, phase };
    const by = phase === phaseOf(account) ? secondsUntil(account, at) : 0;
    return [
      { counter: timeCounters.seconds, labels, by },
      { counter: timeCounters.acceleratorSeconds, labels, by: by * (account.accelerators ?? 0) },
    ];
  });
}

/** The account of a job that has not finished. */
export function openAccountOf(kind: TrainingKind, job: CachedJob, now: number): TimeAccount | undefined {
  const { metadata, spec, status, loadedRecord } = job;
  if (finalConditionOf(status)) return undefined;
  const stored = loadedRecord.record.time;
  const accelerators = stored ? 0 : countAccelerators(applyDefaults(kind, { ...(spec && { spec }) }).groups);
  return accountOf({ createdAt: metadata.creationTimestamp, status, stored, accelerators }, now);
}

/** Counts the last interval of a job that was deleted before it finished. */
export function countDeleted(kind: TrainingKind, job: CachedJob, now: number | undefined): Count[] {
  if (now === undefined) return [];
  const account = openAccountOf(kind, job, now);
  return account ? countInterval(kind, job.metadata.namespace ?? '', account, now) : [];
}
