import { applyDefaults, trainingRecord } from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import {
  acceleratorsOf,
  type AmountByPhase,
  TIME_PHASES,
  type TimePhase,
  type TimeSpent,
} from '@muster/training-job-controller';
import type { JobWorkload, Workload } from '../cluster/workload.ts';
import { explain } from '../explain.ts';
import { plural } from '../terminal/text.ts';
import { settingsOf } from './job-settings.ts';
import { CHECKPOINT_NOTE, timeOf, totalOf, UNKNOWN_NOTE } from './job-time.ts';
import { recordOf } from './record.ts';
import { stateOf } from './state.ts';
import { nameOf, type WorkloadName } from './workload-name.ts';

/** Seconds by phase, and what follows from them. */
export interface TimeSplit extends AmountByPhase {
  readonly total: number;
  /** Stalled and recovering. */
  readonly lost: number;
  /**
   * Running, as a fraction of starting, running, stalled and recovering. A queued job holds nothing, and unknown time
   * could be any of them, so neither counts. It is absent if that sum is 0.
   */
  readonly runningShare: number | undefined;
}

export interface Usage {
  /** Wall time. */
  readonly seconds: TimeSplit;
  /** Each second, multiplied by the accelerators that the job asked for at that time. */
  readonly acceleratorSeconds: TimeSplit;
}

/** A job with `damage` has no times, and is in no sum. */
export interface JobUsage extends WorkloadName, Partial<Usage> {
  readonly state: string;
  /** What it asks for now, by the name of the resource. */
  readonly accelerators: Readonly<Record<string, number>>;
  /** The phase that it is in. It is absent once the job has finished. */
  readonly phase: TimePhase | undefined;
  /** Without a stall timeout, a job that hangs counts as running. */
  readonly hasStallTimeout: boolean;
  readonly damage: string | undefined;
}

export interface UsageSum extends Usage {
  /** How many jobs are in the sum. */
  readonly jobs: number;
}

export interface NamespaceUsage extends UsageSum {
  readonly namespace: string;
}

/** What `usage -o json` prints. */
export interface UsageReport {
  /** By namespace, then by name. */
  readonly jobs: readonly JobUsage[];
  readonly namespaces: readonly NamespaceUsage[];
  readonly total: UsageSum;
  /** What the figures leave out, in sentences for people. */
  readonly notes: readonly string[];
  readonly unseen: readonly Unreadable[];
}

/** Shuffle services are left out. `unseen` is what could not be listed. */
export function usageReport(
  workloads: readonly Workload[],
  now: number,
  unseen: readonly Unreadable[] = [],
): UsageReport {
  const keyOf = ({ namespace, name, kind }: JobUsage): string => `${namespace} ${name} ${kind}`;
  const jobs = workloads
    .flatMap((workload) => (workload.type === 'job' ? [jobUsage(workload, now)] : []))
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const byNamespace = new Map(jobs.map(({ namespace = '' }): [string, JobUsage[]] => [namespace, []]));
  for (const job of jobs) byNamespace.get(job.namespace ?? '')?.push(job);
  const namespaces = [...byNamespace].map(([namespace, members]) => ({ namespace, ...sumOf(members) }));
  return { jobs, namespaces, total: sumOf(jobs), notes: notesOn(jobs), unseen };
}

function jobUsage(job: JobWorkload, now: number): JobUsage {
  try {
    return { ...nameOf(job), ...readJob(job, now) };
  } catch (error) {
    // A CRD with a looser schema than ours can store a spec or status of any shape.
    const damage = `it cannot be read (${explain(error)})`;
    return {
      ...nameOf(job),
      state: 'Unknown',
      accelerators: {},
      phase: undefined,
      hasStallTimeout: false,
      damage,
    };
  }
}

function readJob(job: JobWorkload, now: number): Omit<JobUsage, keyof WorkloadName> {
  const stored = recordOf(trainingRecord, job);
  const time = timeOf(job, now, stored);
  return {
    state: stateOf(job),
    accelerators: acceleratorsOf(applyDefaults(job.kind, job.object).groups),
    phase: time?.phase,
    ...(time && usageOf(time)),
    hasStallTimeout: settingsOf(job, stored.record).policy.stallTimeoutMs !== undefined,
    damage: time ? undefined : (stored.damage ?? 'its record holds more time than is possible'),
  };
}

function usageOf({ seconds, acceleratorSeconds }: Pick<TimeSpent, keyof Usage>): Usage {
  return { seconds: splitOf(seconds), acceleratorSeconds: splitOf(acceleratorSeconds) };
}

function splitOf(amounts: AmountByPhase): TimeSplit {
  const { starting, running, stalled, recovering } = amounts;
  const lost = stalled + recovering;
  const held = starting + running + lost;
  return { ...amounts, total: totalOf(amounts), lost, runningShare: held > 0 ? running / held : undefined };
}

function sumOf(jobs: readonly JobUsage[]): UsageSum {
  const sum = (unit: keyof Usage): AmountByPhase => {
    const sums = { queued: 0, starting: 0, running: 0, stalled: 0, recovering: 0, unknown: 0 };
    for (const job of jobs) for (const phase of TIME_PHASES) sums[phase] += job[unit]?.[phase] ?? 0;
    return sums;
  };
  return {
    jobs: jobs.filter(({ damage }) => !damage).length,
    ...usageOf({ seconds: sum('seconds'), acceleratorSeconds: sum('acceleratorSeconds') }),
  };
}

function notesOn(jobs: readonly JobUsage[]): string[] {
  const unwatched = jobs.filter(
    ({ hasStallTimeout, seconds }) => !hasStallTimeout && seconds?.running,
  ).length;
  const damaged = jobs.filter(({ damage }) => damage).length;
  return [
    `Lost is stalled plus recovering. ${CHECKPOINT_NOTE}`,
    'Only jobs that still exist are counted, each from its creation.',
    unwatched > 0 &&
      `A stall is known only under muster/stall-timeout. In ${plural(unwatched, 'job')} without one, a hang counts as running.`,
    jobs.some(({ seconds }) => seconds?.unknown) && UNKNOWN_NOTE,
    damaged > 0 && `The sums leave out ${plural(damaged, 'job')} that cannot be read.`,
  ].filter((note) => note !== false);
}
