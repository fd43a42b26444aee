import { type Line, styled } from '../terminal/line.ts';
import { type Row, table } from '../terminal/table.ts';
import { plural } from '../terminal/text.ts';
import { formatHours, formatShare } from './job-time.ts';
import { sum } from './summary.ts';
import type { JobUsage, NamespaceUsage, TimeSplit, Usage, UsageReport } from './usage.ts';

const AMOUNTS = ['queued', 'starting', 'running', 'stalled', 'recovering', 'unknown', 'lost'] as const;

/** What `--sort-by` can name. */
export const USAGE_ORDERS = ['name', ...AMOUNTS, 'total', 'share'] as const;
export type UsageOrder = (typeof USAGE_ORDERS)[number];

export interface UsageLayout {
  readonly by: 'job' | 'namespace';
  readonly unit: keyof Usage;
  readonly withNamespace: boolean;
  /** Without headers there is no total either, so that every line is one job or namespace. */
  readonly headers: boolean;
}

/** Accelerator time, unless there is none to show. */
export function defaultUnit({ total }: UsageReport): keyof Usage {
  return total.acceleratorSeconds.total > 0 ? 'acceleratorSeconds' : 'seconds';
}

/** Puts the most time first, or the lowest share. Rows that lack the figure come last, and equal ones stay in order. */
export function sortUsage(report: UsageReport, order: UsageOrder, unit: keyof Usage): UsageReport {
  if (order === 'name') return report;
  const rank = (row: Partial<Usage>): number =>
    order === 'share' ? (row[unit]?.runningShare ?? 2) : -(row[unit]?.[order] ?? -1);
  const sorted = <T extends Partial<Usage>>(rows: readonly T[]): T[] =>
    rows.toSorted((a, b) => rank(a) - rank(b));
  return { ...report, jobs: sorted(report.jobs), namespaces: sorted(report.namespaces) };
}

export function usageTable(report: UsageReport, { by, unit, withNamespace, headers }: UsageLayout): Line[] {
  const { jobs, namespaces, total } = report;
  const titles = by === 'namespace' ? ['NAMESPACE', 'JOBS'] : ['NAMESPACE', 'NAME', 'KIND', 'ACCELERATORS'];
  const jobRow = (job: JobUsage): Row => [
    job.namespace ?? '',
    job.name,
    job.kind,
    `${sum(Object.values(job.accelerators))}`,
    ...cellsOf(job[unit]),
  ];
  const namespaceRow = (each: NamespaceUsage): Row => [
    each.namespace,
    `${each.jobs}`,
    ...cellsOf(each[unit]),
  ];
  const header: Row = [...titles, ...AMOUNTS.map((amount) => amount.toUpperCase()), 'RUNNING%'];
  const body = by === 'namespace' ? namespaces.map(namespaceRow) : jobs.map(jobRow);
  const skipped = Number(by === 'job' && !withNamespace);
  const rows = [...(headers ? [header] : []), ...body].map((row) => row.slice(skipped));
  if (headers && body.length > 1) {
    const beside = by === 'namespace' ? [`${total.jobs}`] : titles.slice(1 + skipped).fill('');
    rows.push([styled('bold', 'TOTAL'), ...beside, ...cellsOf(total[unit])]);
  }
  return table(rows);
}

function cellsOf(split: TimeSplit | undefined): Row {
  if (!split) return [...AMOUNTS.map(() => '?'), '?'];
  const { runningShare } = split;
  return [
    ...AMOUNTS.map((amount) => formatHours(split[amount])),
    runningShare === undefined ? '-' : formatShare(runningShare),
  ];
}

/** Says what the table's figures are. */
export function unitNote({ jobs }: UsageReport, unit: keyof Usage): string {
  if (unit === 'seconds') return 'Times are hours of wall time.';
  const without = jobs.filter((job) => job.acceleratorSeconds?.total === 0 && job.seconds?.total).length;
  const hint =
    without > 0 ? ` For the time of ${plural(without, 'job')} with no accelerators, add --wall.` : '';
  return `Times are accelerator-hours.${hint}`;
}
