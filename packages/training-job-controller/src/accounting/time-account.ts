// A job's wall time is divided into intervals, each in one phase. The record holds the sums of the intervals that have
// ended, and the start of the present one. Each interval starts on the second on which the last ended, so the sums
// always add up to the wall time.

import { timestamp } from '@muster/controller-runtime';
import type { JobStatus, TimeAccount } from '@muster/crd-schema';
import { parseTime } from '../deadline.ts';
import { finalConditionOf } from '../status/conditions.ts';
import { hasStarted } from '../status/lifecycle.ts';

/**
 * - `queued`: suspended, in a gang scheduler's queue, or with no pod that can be scheduled. It holds no accelerator.
 * - `starting`: from then until its replicas run.
 * - `running`: its replicas run.
 * - `stalled`: they run, and `muster/stall-timeout` has found them silent.
 * - `recovering`: from a failure until they run again.
 * - `unknown`: from before an operator that keeps these accounts first saw the job.
 */
export const TIME_PHASES = ['queued', 'starting', 'running', 'stalled', 'recovering', 'unknown'] as const;
export type TimePhase = (typeof TIME_PHASES)[number];

export type AmountByPhase = Readonly<Record<TimePhase, number>>;

/** Where a job's time has gone, from its creation until it finished, or until now. */
export interface TimeSpent {
  /** The phase that the job is in, and since when. Both are absent once it has finished. */
  readonly phase?: TimePhase;
  readonly since?: string;
  /** The sum of `seconds`. */
  readonly wallSeconds: number;
  readonly seconds: AmountByPhase;
  /** Each second, multiplied by the accelerators that the job asked for at that time. */
  readonly acceleratorSeconds: AmountByPhase;
}

/** What is needed of a job to know its account. */
export interface AccountedJob {
  readonly createdAt: string | undefined;
  readonly status: JobStatus;
  /** The `time` of its record. */
  readonly stored: TimeAccount | undefined;
  /** How many it asks for now. It weights the time that no stored account covers. */
  readonly accelerators: number;
}

/** The stored account, or else the one that follows from the job's having none. */
export function accountOf(
  { createdAt, status, stored, accelerators }: AccountedJob,
  now: number,
): TimeAccount {
  // An account that is older than its job came from a backup. What the job did after that was taken is not known.
  const isRestored =
    stored && Date.parse(stored.since) < (parseTime(createdAt) ?? 0) && !finalConditionOf(status);
  if (stored) return isRestored ? { ...stored, phase: 'unknown' } : stored;
  // An account is stored before a job starts. So one that has started without it did so under another operator.
  return {
    phase: hasStarted(status) ? 'unknown' : 'queued',
    since: timestamp(parseTime(createdAt) ?? now),
    ...(accelerators > 0 && { accelerators }),
  };
}

export function phaseOf({ phase }: Pick<TimeAccount, 'phase'>): TimePhase {
  return TIME_PHASES.find((known) => known === phase) ?? 'unknown';
}

/** The length of the present interval, if it ends at that time. Clocks can go back, and it is then 0. */
export function secondsUntil({ since }: TimeAccount, at: number): number {
  return Math.max(0, Math.floor((at - Date.parse(since)) / 1000));
}

/** Ends the present interval at that time, or where it began if that is later, and begins another. */
export function beginInterval(
  account: TimeAccount,
  phase: TimePhase,
  accelerators: number,
  at: number,
): TimeAccount {
  const seconds = secondsUntil(account, at);
  const plus = (sums: TimeAccount['seconds'], amount: number): TimeAccount['seconds'] =>
    amount > 0 ? { ...sums, [phaseOf(account)]: (sums?.[phaseOf(account)] ?? 0) + amount } : sums;
  return {
    ...account,
    phase,
    since: timestamp(Date.parse(account.since) + seconds * 1000),
    accelerators: accelerators || undefined,
    seconds: plus(account.seconds, seconds),
    acceleratorSeconds: plus(account.acceleratorSeconds, seconds * (account.accelerators ?? 0)),
  };
}

/** Reads a job's account. Its last interval ends when the job does, which needs no write. */
export function timeSpent(job: AccountedJob, now: number): TimeSpent {
  const account = accountOf(job, now);
  const final = finalConditionOf(job.status);
  // Kubeflow's operator leaves some failed jobs without a completion time.
  const finishedAt = final && parseTime(job.status.completionTime ?? final.lastTransitionTime);
  const ended = beginInterval(account, 'unknown', 0, final ? (finishedAt ?? 0) : now);
  const seconds = byPhase(ended.seconds);
  return {
    ...(!final && { phase: phaseOf(account), since: account.since }),
    wallSeconds: Object.values(seconds).reduce((sum, each) => sum + each, 0),
    seconds,
    acceleratorSeconds: byPhase(ended.acceleratorSeconds),
  };
}

function byPhase(amounts: TimeAccount['seconds'] = {}): AmountByPhase {
  const sums = { queued: 0, starting: 0, running: 0, stalled: 0, recovering: 0, unknown: 0 };
  for (const [phase, amount] of Object.entries(amounts)) sums[phaseOf({ phase })] += amount;
  return sums;
}
