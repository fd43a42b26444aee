import { max, median, min } from 'simple-statistics';
import { type MeasureName, type Sample, TRIAL_MEASURES } from '../measure/measures.ts';
import type { Target } from '../scenarios/scenario.ts';

export interface Series {
  readonly name: string;
  readonly isLimit: boolean;
  readonly samples: readonly Sample[];
}

export interface Summary {
  readonly median: number;
  readonly lowest: number;
  readonly highest: number;
  /** One per round, in order. */
  readonly values: readonly number[];
  /** This median over the limit's, or without a limit over the first contender's. */
  readonly ratio: number | undefined;
}

export interface Standing {
  readonly name: string;
  readonly measures: { readonly [Name in MeasureName]?: Summary | undefined };
}

export interface Verdict extends Target {
  readonly value: number | undefined;
  readonly outcome: 'holds' | 'missed' | 'not measured';
}

export interface Results {
  readonly name: string;
  readonly title: string;
  /** The contender that ratios are taken to. */
  readonly limit: string | undefined;
  readonly contenders: readonly Standing[];
  readonly targets: readonly Verdict[];
}

export function resultsOf(
  {
    name,
    title,
    targets,
  }: { readonly name: string; readonly title: string; readonly targets: readonly Target[] },
  all: readonly Series[],
  measures = TRIAL_MEASURES,
): Results {
  const time = (series: Series) => summarise(series, 'seconds')?.median ?? Infinity;
  const [limit] = all.filter(({ isLimit }) => isLimit).sort((a, b) => time(a) - time(b));
  const contenders = all.map((series) => ({
    name: series.name,
    measures: Object.fromEntries(
      measures.map((measure) => [measure, summarise(series, measure, limit ?? all[0])]),
    ),
  }));
  const verdicts = targets.map((target) => judge(target, contenders));
  return { name, title, limit: limit?.name, contenders, targets: verdicts };
}

function summarise({ samples }: Series, measure: MeasureName, limit?: Series): Summary | undefined {
  const values = samples.flatMap((sample) => sample[measure] ?? []);
  // The round that is missing may have been the worst.
  if (values.length === 0 || values.length < samples.length) return undefined;
  const middle = median(values);
  const base = limit && summarise(limit, measure)?.median;
  return {
    median: middle,
    lowest: min(values),
    highest: max(values),
    values,
    ratio: base ? middle / base : undefined,
  };
}

function judge(target: Target, contenders: readonly Standing[]): Verdict {
  const { contender, measure, of, against } = target;
  const summaryOf = (wanted: string) => contenders.find(({ name }) => name === wanted)?.measures[measure];
  const own = summaryOf(contender);
  const other = against === undefined ? undefined : summaryOf(against);
  const value = against === undefined ? own?.[of] : own && other && own.median / other.median;
  if (value === undefined) return { ...target, value, outcome: 'not measured' };
  return { ...target, value, outcome: value <= target.atMost ? 'holds' : 'missed' };
}
