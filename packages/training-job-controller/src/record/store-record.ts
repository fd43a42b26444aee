import { type Plan, recordPatch, type Report } from '@muster/controller-runtime';
import { type TimeAccount, trainingRecord, type TrainingRecord } from '@muster/crd-schema';
import { countAccelerators } from '../accounting/accelerators.ts';
import type { Interval } from '../accounting/intervals.ts';
import { accountOf, beginInterval } from '../accounting/time-account.ts';
import { countInterval } from '../accounting/time-counters.ts';
import type { ReconcileContext } from '../engine.ts';

export interface StoredRecord extends Pick<Plan, 'patch' | 'events'> {
  readonly account: TimeAccount;
}

/**
 * The part of a plan that stores `record`, together with the job's defaults and the account of its time. The account
 * changes only where `intervals` differ from what it has, so a settled job causes no write.
 */
export function storeRecord(
  context: ReconcileContext,
  record: TrainingRecord,
  intervals: readonly Interval[],
  reports: readonly Report[] = [],
): StoredRecord {
  const { framework, job, createdAt, status, defaults, loadedRecord, now } = context;
  const counts: Report[] = [];
  const stored = record.time;
  let account = accountOf(
    { createdAt, status, stored, accelerators: stored ? 0 : countAccelerators(job.groups) },
    now,
  );
  for (const { phase, accelerators, from } of intervals) {
    if (phase === account.phase && accelerators === (account.accelerators ?? 0)) continue;
    const at = Math.min(from, now);
    counts.push(...countInterval(framework.kind, job.namespace, account, at));
    account = beginInterval(account, phase, accelerators, at);
  }
  const next = { ...record, defaults: defaults.values, time: account };
  const onSuccess = [...(defaults.reports ?? []), ...reports, ...counts];
  const { patch, events } = recordPatch(trainingRecord, loadedRecord, next, onSuccess);
  return { ...(patch && { patch }), events, account };
}

/** Whether `record` differs from the stored one in anything that recovery relies on, which the time account is not. */
export function changesRecovery({ loadedRecord }: ReconcileContext, record: TrainingRecord): boolean {
  return recordPatch(trainingRecord, loadedRecord, record).patch !== undefined;
}
