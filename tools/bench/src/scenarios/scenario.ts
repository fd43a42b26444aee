import type { MeasureName, Sample } from '../measure/measures.ts';
import type { Results } from '../report/results.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';

export interface Target {
  readonly contender: string;
  readonly measure: MeasureName;
  /** `ratio` is its median over another's. `highest` is the worst round, in the measure's unit. */
  readonly of: 'ratio' | 'highest';
  /** Whose median that is. The limit's by default. */
  readonly against?: string;
  readonly atMost: number;
}

export interface Trial {
  readonly sample: Sample;
  /** Trials with the same `output` must have the same `fingerprint`. */
  readonly stored?: { readonly output: string; readonly fingerprint: string };
}

/** One row of a table. */
export interface Entry {
  readonly name: string;
  readonly isLimit: boolean;
  readonly mostRounds?: number | undefined;
  play(stage: Stage, lifetime: Lifetime): Promise<Trial>;
}

/** Work that each entry does once per round, on a control plane of its own. */
export interface Scenario {
  readonly title: string;
  /** The first is the one that the chart shows. */
  readonly measures: readonly MeasureName[];
  readonly entries: readonly Entry[];
  readonly targets: readonly Target[];
}

export interface Settings {
  readonly rounds: number;
  /** What stands in for 1,000 in every size. Targets are set only for 1,000 itself. */
  readonly replicas: number;
  /** The length of the churn. */
  readonly minutes: number;
  /** The path of a training-operator 1.9 binary. */
  readonly upstream?: string | undefined;
}

export const FULL_SIZE = 1000;

/** What `--only` names. */
export interface Part {
  readonly name: string;
  run(settings: Settings, signal: AbortSignal): Promise<Results[]>;
}

export function ratio(measure: MeasureName, atMost: number, against?: string): Target {
  return { contender: 'muster', measure, of: 'ratio', atMost, ...(against !== undefined && { against }) };
}

export function bound(measure: MeasureName, atMost: number): Target {
  return { contender: 'muster', measure, of: 'highest', atMost };
}
