import type { Count, CounterSpec } from '@muster/controller-runtime';
import { applyDefaults, type TimeAccount, type TrainingKind } from '@muster/crd-schema';
import type { CachedJob } from '../job-source.ts';
import { finalConditionOf } from '../status/conditions.ts';
import { countAccelerators } from './accelerators.ts';
import { accountOf, phaseOf, secondsUntil, TIME_PHASES, type TimePhase } from './time-account.ts';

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

function countTime(
  kind: TrainingKind,
  namespace: string,
  phase: TimePhase,
  seconds = 0,
  accelerators = 0,
): Count[] {
  if (phase === 'unknown') return [];
  const labels = { job_namespace: namespace, framework: kind.framework, phase };
  return [
    { counter: timeCounters.seconds, labels, by: seconds },
    { counter: timeCounters.acceleratorSeconds, labels, by: seconds * accelerators },
  ];
}

/** Counts an account's present interval, which ends at that time. */
export function countInterval(
  kind: TrainingKind,
  namespace: string,
  account: TimeAccount,
  at: number,
): Count[] {
  return countTime(kind, namespace, phaseOf(account), secondsUntil(account, at), account.accelerators);
}

/** Prometheus misses the first increase of a new series. So those that a job may add to are served as 0 beforehand. */
export function countNothingYet(kind: TrainingKind, { metadata, status }: CachedJob): Count[] {
  return finalConditionOf(status)
    ? []
    : TIME_PHASES.flatMap((phase) => countTime(kind, metadata.namespace ?? '', phase));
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
