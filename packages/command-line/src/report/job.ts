import { applyDefaults, type Incident, trainingRecord } from '@muster/crd-schema';
import type { Replica } from '../cluster/replica.ts';
import type { JobWorkload } from '../cluster/workload.ts';
import { type Line, toned } from '../terminal/line.ts';
import { oneLine } from '../terminal/text.ts';
import { formatDuration, moment } from '../terminal/time.ts';
import { field, headline, type Page } from './fields.ts';
import { replicaLines, reportType, type TypeReport } from './replicas.ts';
import { recordOf, stateSpan } from './state.ts';
import { summarize, type Summary } from './summary.ts';
import { timelineLines } from './timeline.ts';

export interface JobReport extends Summary {
  readonly startedAt: string | undefined;
  readonly finishedAt: string | undefined;
  readonly replicas: readonly TypeReport[];
  /** The present or last one, from 1. */
  readonly attempt: number;
  /** The present attempt makes no pod before then. */
  readonly notBefore: string | undefined;
  readonly history: readonly Incident[];
}

export function reportJob(job: JobWorkload, replicas: readonly Replica[] | undefined): JobReport {
  const { status } = job.object;
  const { record } = recordOf(trainingRecord, job);
  const { history = [], incidents = 0, notBefore } = record;
  return {
    ...summarize(job, replicas),
    startedAt: status?.startTime,
    finishedAt: status?.completionTime,
    replicas: applyDefaults(job.kind, job.object).groups.map(({ type, replicas: wanted }) =>
      replicas
        ? reportType(type, wanted, replicas, record.succeeded.get(type))
        : { type, wanted, ready: status?.replicaStatuses?.[type]?.active ?? 0, states: [] },
    ),
    attempt: history.at(-1)?.action === 'Fail' ? incidents : incidents + 1,
    notBefore,
    history,
  };
}

export function jobLines(report: JobReport, page: Page): Line[] {
  const { message, createdAt, startedAt, finishedAt, restarts, history } = report;
  const took = Date.parse(finishedAt ?? '') - Date.parse(startedAt ?? '');
  const when = (time: string | undefined): string | undefined => time && moment(time, page.now);
  return [
    headline(report),
    ...field('Message', message, page),
    ...(startedAt ? field('Started', when(startedAt), page) : field('Created', when(createdAt), page)),
    ...field(
      'Finished',
      Number.isNaN(took) ? when(finishedAt) : `${when(finishedAt)}, after ${formatDuration(took)}`,
      page,
    ),
    ...field('Restarts', restarts ? `${restarts}` : undefined, page),
    '',
    ...replicaLines(report.replicas),
    ...timelineLines(history, page),
    ...(history.length > 0 && history.at(-1)?.action !== 'Fail' ? ['', presentAttempt(report, page)] : []),
  ];
}

function presentAttempt({ attempt, state, notBefore }: JobReport, { now }: Page): Line {
  const title = toned('bold', `Attempt ${attempt}`);
  const wait = Date.parse(notBefore ?? '') - now;
  return wait > 0 ? [title, ` starts in ${formatDuration(wait)}`] : [title, ': ', stateSpan(oneLine(state))];
}
