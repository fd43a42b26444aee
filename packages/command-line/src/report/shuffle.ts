import { timestamp } from '@muster/controller-runtime';
import { applyShuffleDefaults, type DrainStatus, shuffleRecord } from '@muster/crd-schema';
import type { Replica } from '../cluster/replica.ts';
import type { ShuffleWorkload } from '../cluster/workload.ts';
import { type Line, styled } from '../terminal/line.ts';
import { oneLine } from '../terminal/text.ts';
import { timeAndAge } from '../terminal/time.ts';
import { field, headline, type ReportSettings } from './fields.ts';
import { replicaLines, reportType, type TypeReport } from './replicas.ts';
import { recordOf } from './record.ts';
import { summarize, type Summary } from './summary.ts';

export type DrainReport = Omit<DrainStatus, 'waitingFor'> & { readonly waitingFor?: string | undefined };

export interface ShuffleReport extends Summary {
  readonly replicas: readonly TypeReport[];
  readonly drains: readonly DrainReport[];
}

const STEPS = ['Identifying', 'Excluding', 'Emptying', 'Drained', 'Replacing', 'Readmitting'];

export function reportShuffle(
  service: ShuffleWorkload,
  replicas: readonly Replica[] | undefined,
): ShuffleReport {
  const { spec, status } = service.object;
  const summary = summarize(service, replicas);
  const ofType = (type: string, wanted: number, ready: number | undefined): TypeReport =>
    replicas ? reportType(type, wanted, replicas) : { type, wanted, ready, states: [] };
  return {
    ...summary,
    replicas: [
      ofType('Coordinator', applyShuffleDefaults(spec).coordinator.count, status?.coordinators?.ready),
      ofType('Server', summary.wanted, summary.ready),
    ],
    drains: drainsOf(service),
  };
}

/**
 * The drains under way. Uniffle's own CRD prunes `status.drains`; the steps then come from the record, and what each
 * waits for from `status.reason`.
 */
export function drainsOf(service: ShuffleWorkload): readonly DrainReport[] {
  const { drains, reason = '' } = service.object.status ?? {};
  if (drains) return drains;
  const sentences = reason.split(/(?<=\.) (?=The drain of |\d+ more to drain|Waiting for )/);
  return recordOf(shuffleRecord, service).record.drains.map(({ pod, cause, step, startedAt, ids }) => {
    const opening = `The drain of ${pod} waits for `;
    const sentence = sentences.find((each) => each.startsWith(opening));
    const waitingFor = sentence?.slice(opening.length).replace(/\.$/, '');
    return { pod, cause, step, since: timestamp(startedAt), waitingFor, serverIds: ids };
  });
}

export function stepOf({ step }: DrainReport): string {
  const at = STEPS.indexOf(step);
  return at < 0 ? step : `${step} (step ${at + 1} of ${STEPS.length})`;
}

export function shuffleLines(report: ShuffleReport, settings: ReportSettings): Line[] {
  const { message, createdAt, drains } = report;
  return [
    headline(report),
    ...field('Message', message, settings),
    ...field('Created', createdAt && timeAndAge(createdAt, settings.now), settings),
    '',
    ...replicaLines(report.replicas),
    ...drains.flatMap((drain) => [
      '',
      [styled('bold', `Drain of ${oneLine(drain.pod)}`), ': ', styled('yellow', oneLine(stepOf(drain)))],
      ...field('Cause', drain.cause, settings, 2),
      ...field('Since', timeAndAge(drain.since, settings.now), settings, 2),
      ...field('Apps left', drain.applications?.toString(), settings, 2),
      ...field('Waits for', drain.waitingFor, settings, 2),
    ]),
  ];
}
