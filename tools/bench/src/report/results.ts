import { max, median, min } from 'simple-statistics';
import { type MeasureName, type Sample, TRIAL_MEASURES } from '../measure/measures.ts';
import type { ProfileSummary } from './profile.ts';
import type { PerformanceTarget } from './target.ts';
import type { Traffic } from './traffic.ts';

export interface Series {
  readonly name: string;
  readonly isBaseline: boolean;
  readonly samples: readonly Sample[];
}

export interface Summary {
  readonly median: number;
  readonly lowest: number;
  readonly highest: number;
  /** One per round, in order. */
  readonly values: readonly number[];
  /** This median divided by the baseline's or, if there is no baseline, by the first contender's. */
  readonly ratio: number | undefined;
}

export interface ContenderResults {
  readonly name: string;
  readonly measures: { readonly [Name in MeasureName]?: Summary | undefined };
}

export interface TargetResult extends PerformanceTarget {
  readonly value: number | undefined;
  readonly outcome: 'holds' | 'missed' | 'not measured';
}

export interface Results {
  readonly name: string;
  readonly title: string;
  /** The name of the baseline, which is the contender that ratios are taken to. */
  readonly limit: string | undefined;
  readonly contenders: readonly ContenderResults[];
  readonly targets: readonly TargetResult[];
  /** Only the production scenarios have this. */
  readonly traffic?: readonly Traffic[];
  readonly profile?: ProfileSummary;
}

export function resultsOf(
  {
    name,
    title,
    targets,
  }: { readonly name: string; readonly title: string; readonly targets: readonly PerformanceTarget[] },
  all: readonly Series[],
  measures = TRIAL_MEASURES,
): Results {
  const time = (series: Series) => summarise(series, 'seconds')?.median ?? Infinity;
  const [baseline] = all.filter(({ isBaseline }) => isBaseline).sort((a, b) => time(a) - time(b));
  const contenders = all.map((series) => ({
    name: series.name,
    measures: Object.fromEntries(
      measures.map((measure) => [measure, summarise(series, measure, baseline ?? all[0])]),
    ),
  }));
  const targetResults = targets.map((target) => checkTarget(target, contenders));
  return { name, title, limit: baseline?.name, contenders, targets: targetResults };
}

function summarise({ samples }: Series, measure: MeasureName, baseline?: Series): Summary | undefined {
  const values = samples.flatMap((sample) => sample[measure] ?? []);
  // A round with no figure may have been the worst one, so the others are not summarised without it.
  if (values.length === 0 || values.length < samples.length) return undefined;
  const middle = median(values);
  const base = baseline && summarise(baseline, measure)?.median;
  return {
    median: middle,
    lowest: min(values),
    highest: max(values),
    values,
    ratio: base ? middle / base : undefined,
  };
}

function checkTarget(target: PerformanceTarget, contenders: readonly ContenderResults[]): TargetResult {
  const { contender, measure, of, against } = target;
  const summaryOf = (contenderName: string) =>
    contenders.find(({ name }) => name === contenderName)?.measures[measure];
  const own = summaryOf(contender);
  const other = against === undefined ? undefined : summaryOf(against);
  const value = against === undefined ? own?.[of] : own && other && own.median / other.median;
  if (value === undefined) return { ...target, value, outcome: 'not measured' };
  return { ...target, value, outcome: value <= target.atMost ? 'holds' : 'missed' };
}
