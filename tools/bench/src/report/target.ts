import type { MeasureName } from '../measure/measures.ts';

export interface PerformanceTarget {
  readonly contender: string;
  readonly measure: MeasureName;
  /** `ratio` is its median over another's. `highest` is the worst round, in the measure's unit. */
  readonly of: 'ratio' | 'highest';
  /** The contender to whose median the ratio is taken. The baseline by default. */
  readonly against?: string;
  readonly atMost: number;
}

export function ratio(measure: MeasureName, atMost: number, against?: string): PerformanceTarget {
  return { contender: 'muster', measure, of: 'ratio', atMost, ...(against !== undefined && { against }) };
}

export function bound(measure: MeasureName, atMost: number): PerformanceTarget {
  return { contender: 'muster', measure, of: 'highest', atMost };
}
