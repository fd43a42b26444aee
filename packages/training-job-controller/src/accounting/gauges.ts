import type { GaugeSample, OwnerGauge } from '@muster/controller-runtime';
import type { TimeAccount, TrainingKind, TrainingRecord } from '@muster/crd-schema';
import { type CachedJob, isManagedHere } from '../job-source.ts';
import { lastIncident, REPEAT_WINDOW_MS } from '../recovery/history.ts';
import { phaseOf, secondsUntil } from './time-account.ts';
import { openAccountOf } from './time-counters.ts';

/** Longer than pulling a large image usually takes, and than the kubelet's and our own longest restart delay. */
const STUCK_AFTER_SECONDS = 15 * 60;
const FAILURES_WHEN_STUCK = 3;

type Measure = (account: TimeAccount, job: CachedJob, now: number) => GaugeSample | undefined;

/** The gauges of one kind's unfinished jobs. No label names a job, so the number of series does not grow with the jobs. */
export function jobGauges(kind: TrainingKind): OwnerGauge<CachedJob>[] {
  const gauge = (name: string, help: string, label: string, measure: Measure): OwnerGauge<CachedJob> => ({
    name,
    help,
    labelNames: ['job_namespace', 'framework', label],
    measure(job, now) {
      const account = isManagedHere(job) ? openAccountOf(kind, job, now) : undefined;
      const sample = account && measure(account, job, now);
      const labels = { job_namespace: job.metadata.namespace ?? '', framework: kind.framework };
      return sample && { labels: { ...labels, ...sample.labels }, value: sample.value };
    },
  });
  return [
    gauge('muster_training_jobs', 'Unfinished jobs, by their present phase.', 'phase', (account) => ({
      labels: { phase: phaseOf(account) },
      value: 1,
    })),
    gauge('muster_training_accelerators', 'The accelerators of those jobs.', 'phase', (account) => ({
      labels: { phase: phaseOf(account) },
      value: account.accelerators ?? 0,
    })),
    gauge(
      'muster_training_stuck_jobs',
      'Jobs that are unlikely to go on unless someone acts.',
      'reason',
      (...args) => {
        const reason = stuckReason(...args);
        return reason === undefined ? undefined : { labels: { reason }, value: 1 };
      },
    ),
  ];
}

function stuckReason(account: TimeAccount, job: CachedJob, now: number): string | undefined {
  const { spec, status, loadedRecord } = job;
  const { record } = loadedRecord;
  const phase = phaseOf(account);
  // To wait for Kueue or a gang scheduler is what a job is meant to do.
  if (spec?.runPolicy?.suspend || status.startTime === undefined || record.queued?.since) return undefined;
  if (phase === 'stalled') return 'Stalled';

  if (keepsFailing(record, now))
    return (lastIncident(record)?.repeats ?? 1) >= FAILURES_WHEN_STUCK ? 'RepeatedFailure' : 'KeepsFailing';

  const reasons: Record<string, string> = {
    queued: 'Unschedulable',
    starting: 'NotStarting',
    recovering: 'NotRecovering',
  };
  return secondsUntil(account, now) >= STUCK_AFTER_SECONDS ? reasons[phase] : undefined;
}

/** Such a job runs for a while between its failures, so no one phase lasts long. Disruptions are not its failures. */
function keepsFailing({ history = [] }: TrainingRecord, now: number): boolean {
  const failures = history.filter(({ action }) => action === 'Restart').slice(-FAILURES_WHEN_STUCK);
  const times = failures.map(({ at }) => Date.parse(at));
  return (
    times.length === FAILURES_WHEN_STUCK &&
    times.every((at, index) => (times[index + 1] ?? now) - at <= REPEAT_WINDOW_MS)
  );
}
