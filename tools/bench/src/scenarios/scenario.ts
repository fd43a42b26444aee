import type { TrainingJob } from '@muster/crd-schema';
import type { MeasureName } from '../measure/measures.ts';

/** The names that must exist, by the plural of their resource. */
export type Wanted = Readonly<Record<'pods' | 'services', readonly string[]>>;

export interface Target {
  readonly contender: string;
  readonly measure: MeasureName;
  /** `ratio` is the median over the limit's median. `highest` is the worst round, in the measure's unit. */
  readonly of: 'ratio' | 'highest';
  readonly atMost: number;
}

/** The work that every contender is given. */
export interface Scenario {
  readonly name: string;
  readonly title: string;
  readonly job: TrainingJob;
  readonly wanted: Wanted;
  readonly targets: readonly Target[];
}
