import { RECENT_ATTEMPTS_KEPT } from '@muster/crd-schema';
import { nameOf } from '../cluster/replica-filter.ts';
import type { JobReport } from '../report/job.ts';
import { plural, someOf } from '../terminal/text.ts';
import type { KeptLog } from './kept-logs.ts';

/** A clause that says why an attempt has no kept log of the replicas asked for. `all` are the job's kept logs. */
export function whyNotKept(report: JobReport, attempt: number, all: readonly KeptLog[]): string {
  const others = all.filter((log) => log.attempt === attempt);
  if (others.length > 0) return `the operator kept only that of ${someOf(others.map(nameOf), 4)}`;
  if (report.damage) return report.damage;
  if (attempt > report.attempt) return `the job has had only ${plural(report.attempt, 'attempt')}`;

  const incident = report.history.find((each) => each.attempt === attempt);
  if (incident?.reason === 'Requested') return 'it ended with a requested restart, which keeps no log';
  if (incident?.logProblem) return `the operator could not read it: ${incident.logProblem}`;
  if (!incident && attempt === report.attempt)
    return report.state === 'Restarting'
      ? 'it has not started yet'
      : 'a log is kept only when a replica fails or stalls';
  const latest = report.history.at(-1)?.attempt ?? 0;
  if (attempt > 1 && attempt <= latest - RECENT_ATTEMPTS_KEPT)
    return `only those of the first attempt and the last ${RECENT_ATTEMPTS_KEPT} are kept`;
  return 'the operator kept none; it may run with --keep-failure-logs=false, or have failed to store it';
}

/** The end of a message, which names the attempts that these logs are of. Empty if there are none. */
export function attemptsHint(logs: readonly KeptLog[]): string {
  const attempts = [...new Set(logs.map(({ attempt }) => attempt))].sort((a, b) => a - b);
  if (attempts.length === 0) return '';
  const which = `attempt${attempts.length > 1 ? 's' : ''} ${someOf(attempts.map(String), 10)}`;
  return `; there is a kept log of ${which}, so try --attempt ${attempts.at(-1)}`;
}
