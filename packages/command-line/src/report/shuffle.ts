import {
  applyShuffleDefaults,
  type DrainHolder,
  type PendingChange,
  type UpgradeStatus,
} from '@muster/crd-schema';
import { type DrainProgress, shuffleProgressOf, type SyncAdvice, syncAdviceFor } from '@muster/diagnosis';
import type { Replica } from '../cluster/replica.ts';
import type { ShuffleWorkload } from '../cluster/workload.ts';
import { type Line, styled } from '../terminal/line.ts';
import { oneLine } from '../terminal/text.ts';
import { age, timeAndAge } from '../terminal/time.ts';
import { DRAIN_STEPS } from './drain-steps.ts';
import { field, headline, margin, type ReportSettings } from './fields.ts';
import { replicaLines, reportType, type TypeReport } from './replicas.ts';
import { summarize, type Summary } from './summary.ts';

export type DrainReport = DrainProgress;

export interface ShuffleReport extends Summary {
  readonly replicas: readonly TypeReport[];
  readonly drains: readonly DrainReport[];
  readonly upgrade?: UpgradeStatus | undefined;
  readonly pendingChange?: (SyncAdvice & { readonly type: PendingChange }) | undefined;
}

export function reportShuffle(
  service: ShuffleWorkload,
  replicas: readonly Replica[] | undefined,
): ShuffleReport {
  const { spec, status } = service.object;
  const summary = summarize(service, replicas);
  const { drains, upgrade, pendingChange } = shuffleProgressOf(service.object);
  const sync = pendingChange && syncAdviceFor(service.object, pendingChange);
  const ofType = (type: string, wanted: number, ready: number | undefined): TypeReport =>
    replicas ? reportType(type, wanted, replicas) : { type, wanted, ready, states: [] };
  return {
    ...summary,
    replicas: [
      ofType('Coordinator', applyShuffleDefaults(spec).coordinator.count, status?.coordinators?.ready),
      ofType('Server', summary.wanted, summary.ready),
    ],
    drains,
    upgrade,
    pendingChange: pendingChange && sync && { type: pendingChange, ...sync },
  };
}

export function stepOf({ step }: DrainReport): string {
  const at = DRAIN_STEPS.indexOf(step);
  return at < 0 ? step : `${step} (step ${at + 1} of ${DRAIN_STEPS.length})`;
}

export function shuffleLines(report: ShuffleReport, settings: ReportSettings): Line[] {
  const { message, createdAt, drains, upgrade, pendingChange } = report;
  return [
    headline(report),
    ...field('Message', message, settings),
    ...field('Created', createdAt && timeAndAge(createdAt, settings.now), settings),
    ...field(
      'Upgrade',
      upgrade && `${upgrade.type}, ${upgrade.done} of ${upgrade.total} shuffle servers done`,
      settings,
    ),
    '',
    ...replicaLines(report.replicas),
    ...(pendingChange ? pendingChangeLines(pendingChange, settings) : []),
    ...drains.flatMap((drain) => [
      '',
      [styled('bold', `Drain of ${oneLine(drain.pod)}`), ': ', styled('yellow', oneLine(stepOf(drain)))],
      ...field('Cause', drain.cause, settings, 2),
      ...field('Since', timeAndAge(drain.since, settings.now), settings, 2),
      ...field('Apps left', drain.applications?.toString(), settings, 2),
      ...holderLines(drain, settings),
      ...field('Waits for', drain.waitingFor, settings, 2),
    ]),
  ];
}

function holderLines({ holders = [], applications = 0 }: DrainReport, settings: ReportSettings): Line[] {
  const describe = ({ id, user, startedAt }: DrainHolder): string =>
    [id, user && `user ${user}`, startedAt && `started ${age(startedAt, settings.now)} ago`]
      .filter(Boolean)
      .join(', ');
  const unnamed = holders.length > 0 ? applications - holders.length : 0;
  return [...holders.map(describe), ...(unnamed > 0 ? [`and ${unnamed} more`] : [])].flatMap((text, at) =>
    field(at === 0 ? 'Held by' : '', text, settings, 2),
  );
}

function pendingChangeLines({ summary, advice, command }: SyncAdvice, settings: ReportSettings): Line[] {
  return [
    '',
    [styled('bold', 'A change has not reached the shuffle servers')],
    ...field('What', summary, settings, 2),
    ...field('To deliver', advice, settings, 2),
    // It is not wrapped, so that it can be copied.
    [margin('', 2), oneLine(command)],
  ];
}
