import { markdownTable } from 'markdown-table';
import { headingOf, type MeasureName, MEASURES } from '../measure/measures.ts';
import type { Machine } from './machine.ts';
import type { Results, Summary, TargetResult } from './results.ts';

/** What `--json` writes. */
export interface Report {
  readonly rounds: number;
  /** As it was before the first round. */
  readonly machine: Machine;
  readonly versions: Readonly<Record<string, string>>;
  readonly scenarios: readonly Results[];
}

/** Markdown, which reads well in a terminal and can be pasted into the docs. */
export function render({ rounds, machine, versions, scenarios }: Report): string {
  const { cpu, cores, memoryGiB, system, load } = machine;
  const programs = Object.entries(versions).map((pair) => pair.join(' '));
  const setting = [
    `- Rounds: ${rounds}. Each cell is the median, then the lowest and the highest. Ratios are to the baseline, which is the fastest bare contender, or else to the first row.`,
    `- Hardware: ${cpu}, ${cores} cores, ${memoryGiB.toFixed(1)} GiB, ${system}; load ${load.toFixed(2)} at the start.`,
    `- Versions: ${programs.join(', ')}.`,
  ];
  return [...scenarios.flatMap(section), setting.join('\n')].join('\n\n');
}

function section({ title, limit, contenders, targets }: Results): string[] {
  const columns = Object.keys(contenders[0]?.measures ?? {}) as MeasureName[];
  const head = columns.flatMap((name) => [headingOf(name), 'ratio']);
  const rows = contenders.map(({ name, measures }) => [
    name === limit ? `${name} (baseline)` : name,
    ...columns.flatMap((measure) => cells(measure, measures[measure])),
  ]);
  return [
    `### ${title}`,
    markdownTable([['contender', ...head], ...rows], { align: ['l', ...head.map(() => 'r')] }),
    targets.length > 0 ? targets.map(targetLine).join('\n') : 'No target is set for this size.',
  ];
}

function cells(measure: MeasureName, summary: Summary | undefined): [string, string] {
  if (!summary) return ['not measured', ''];
  const show = (value: number) => value.toFixed(MEASURES[measure].decimals);
  const { median, lowest, highest, ratio } = summary;
  const spread = summary.values.length > 1 ? ` (${show(lowest)}-${show(highest)})` : '';
  return [show(median) + spread, ratio?.toFixed(2) ?? ''];
}

function targetLine({ contender, measure, of, against, atMost, value, outcome }: TargetResult): string {
  const { title, unit, decimals } = MEASURES[measure];
  const share = atMost < 1 ? `1/${Number((1 / atMost).toFixed(2))} of` : `${atMost} times`;
  const other = against === undefined ? "the baseline's" : `that of "${against}"`;
  const bound = of === 'ratio' ? `${share} ${other}` : `${atMost} ${unit} in every round`;
  const seen = value === undefined ? '' : ` (${value.toFixed(of === 'ratio' ? 3 : decimals)})`;
  return `- Target: ${contender}'s ${title} is at most ${bound}: **${outcome}**${seen}`;
}
