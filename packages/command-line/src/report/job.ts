import {
  type AppliedDefault,
  applyDefaults,
  type Incident,
  type RecordedError,
  trainingRecord,
} from '@muster/crd-schema';
import {
  type JobEvidence,
  jobProgressOf,
  type LastOutput,
  type OutdatedPods,
  runtimeTitleOf,
  type Unreadable,
} from '@muster/diagnosis';
import { acceleratorsOf, type TimeSpent } from '@muster/training-job-controller';
import type { Replica } from '../cluster/replica.ts';
import type { JobWorkload } from '../cluster/workload.ts';
import { type Line, styled } from '../terminal/line.ts';
import { oneLine, plural, someOf } from '../terminal/text.ts';
import { formatDuration, timeAndAge } from '../terminal/time.ts';
import { field, headline, type ReportSettings } from './fields.ts';
import { defaultsLines, settingsOf } from './job-settings.ts';
import { timeLines, timeOf } from './job-time.ts';
import { lastOutputLines } from './last-output.ts';
import { replicaLines, reportType, type TypeReport } from './replicas.ts';
import { recordOf } from './record.ts';
import { outcomeOf, stateSpan } from './state.ts';
import { summarize, type Summary } from './summary.ts';
import { errorLines, timelineLines } from './timeline.ts';

export interface JobReport extends Summary {
  /** A TrainJob's, such as `ClusterTrainingRuntime torch-distributed`. */
  readonly runtime?: string;
  readonly startedAt: string | undefined;
  readonly finishedAt: string | undefined;
  readonly replicas: readonly TypeReport[];
  /** The number of the current attempt, or of the last if the job has ended. The first is 1. */
  readonly attempt: number;
  /** The current attempt creates no pod before this time. */
  readonly notBefore: string | undefined;
  readonly history: readonly Incident[];
  /** The error that ended the job, or from which it has not recovered. */
  readonly error: RecordedError | undefined;
  /** The pods with a container that keeps exiting. */
  readonly crashLooping: readonly string[];
  readonly lastOutput: LastOutput | undefined;
  readonly outdated: OutdatedPods | undefined;
  /** The attempts for which `logs --attempt` has a log. It is absent if that is not known. */
  readonly keptLogs: readonly number[] | undefined;
  /** What its replicas ask for, by the name of the resource. */
  readonly accelerators: Readonly<Record<string, number>>;
  /** It is absent if the record cannot be read. */
  readonly time: TimeSpent | undefined;
  /** The defaults that it started with. It is absent until they are in its record. */
  readonly defaults: readonly AppliedDefault[] | undefined;
  readonly unseen: readonly Unreadable[];
}

export function reportJob(
  job: JobWorkload,
  replicas: readonly Replica[] | undefined,
  evidence: JobEvidence = { kind: job.kind, job: job.object, trainJob: job.trainJob },
  now = 0,
): JobReport {
  const { status } = job.object;
  const stored = recordOf(trainingRecord, job);
  const { record } = stored;
  const { groups } = applyDefaults(job.kind, job.object);
  const { incidents = 0, notBefore } = record;
  const { history, corrected, outdated, ...progress } = jobProgressOf(evidence, now);
  const summary = summarize(job, replicas);
  return {
    ...summary,
    message: summary.message && corrected(summary.message),
    ...(job.trainJob && { runtime: runtimeTitleOf(job.trainJob.object) }),
    startedAt: status?.startTime,
    finishedAt: status?.completionTime,
    replicas: groups.map(({ type, replicas: wanted }) =>
      replicas
        ? reportType(type, wanted, replicas, record.succeeded.get(type))
        : { type, wanted, ready: status?.replicaStatuses?.[type]?.active ?? 0, states: [] },
    ),
    attempt: history.at(-1)?.action === 'Fail' ? incidents : incidents + 1,
    notBefore,
    history,
    ...progress,
    // A job that has ended cannot be restarted, so its template no longer matters.
    outdated: outcomeOf(job) ? undefined : outdated,
    keptLogs: evidence.keptAttempts,
    accelerators: acceleratorsOf(groups),
    time: timeOf(job, now, stored),
    defaults: record.defaults && settingsOf(job, record).defaults,
    unseen: evidence.unseen ?? [],
  };
}

export function jobLines(report: JobReport, settings: ReportSettings): Line[] {
  const { message, createdAt, startedAt, finishedAt, restarts, history, error, keptLogs } = report;
  const took = Date.parse(finishedAt ?? '') - Date.parse(startedAt ?? '');
  const when = (time: string | undefined): string | undefined => time && timeAndAge(time, settings.now);
  return [
    headline(report),
    ...field('Message', message, settings),
    ...field('Runtime', report.runtime, settings),
    ...(startedAt
      ? field('Started', when(startedAt), settings)
      : field('Created', when(createdAt), settings)),
    ...field(
      'Finished',
      Number.isNaN(took) ? when(finishedAt) : `${when(finishedAt)}, after ${formatDuration(took)}`,
      settings,
    ),
    ...field('Restarts', restarts ? `${restarts}` : undefined, settings),
    ...field('Uses', describeAccelerators(report.accelerators), settings),
    // An error that is in the history is shown with its attempt.
    ...(history.some((incident) => incident.error === error) ? [] : errorLines(error, undefined, settings)),
    ...outdatedLines(report, settings),
    '',
    ...replicaLines(report.replicas),
    ...lastOutputLines(report.lastOutput, settings.now),
    ...timeLines(report.time),
    ...defaultsLines(report.defaults),
    ...timelineLines(history, settings, {
      isRestarting: report.state === 'Restarting' && !history.at(-1)?.recoveredAt,
      logCommand: (attempt) =>
        keptLogs?.includes(attempt)
          ? `kubectl muster logs ${argumentsOf(report)} --attempt ${attempt}`
          : undefined,
    }),
    ...(history.length > 0 && history.at(-1)?.action !== 'Fail'
      ? ['', currentAttemptLine(report, settings)]
      : []),
  ];
}

/** Such as `16 nvidia.com/gpu`. */
const describeAccelerators = (accelerators: JobReport['accelerators']): string =>
  Object.entries(accelerators)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ');

const argumentsOf = ({ namespace, kind, name }: JobReport): string =>
  `-n ${namespace} ${kind.toLowerCase()}/${name}`;

function outdatedLines(report: JobReport, settings: ReportSettings): Line[] {
  if (!report.outdated) return [];
  const { pods, fields } = report.outdated;
  const who = `${plural(pods.length, 'pod')} ${pods.length === 1 ? 'runs' : 'run'}`;
  return [
    ...field(
      'Outdated',
      `${who} an older template than the spec's, with another ${someOf(fields, 4)}`,
      settings,
    ),
    ...field('To apply', `kubectl muster restart ${argumentsOf(report)}`, { ...settings, width: Infinity }),
  ];
}

function currentAttemptLine(
  { attempt, state, notBefore, crashLooping }: JobReport,
  { now }: ReportSettings,
): Line {
  const title = styled('bold', `Attempt ${attempt}`);
  const wait = Date.parse(notBefore ?? '') - now;
  if (wait > 0) return [title, ` starts in ${formatDuration(wait)}`];
  // A pod stays Running while the kubelet restarts its container, and so does the job's condition.
  if (crashLooping.length > 0 && (state === 'Running' || state === 'Created'))
    return [title, ': ', styled('red', 'CrashLoop'), ` in ${oneLine(someOf(crashLooping, 3))}`];
  return [title, ': ', stateSpan(oneLine(state))];
}
