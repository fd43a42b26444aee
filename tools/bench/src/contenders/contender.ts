import type { Scenario } from '../scenarios/scenario.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';

/** A contender that is running and idle. */
export interface Ready {
  /** The process whose CPU time and memory are measured. */
  readonly pid: number;
  /** Resolves, with the cause, if the process ends. */
  readonly died: Promise<string>;
  /** Sets the work going. The clock starts just before this is called. */
  go(): Promise<unknown>;
}

export interface Contender {
  readonly name: string;
  /** The fastest contender with this mark is the limit that ratios are taken to. */
  readonly isLimit: boolean;
  prepare(stage: Stage, scenario: Scenario, lifetime: Lifetime): Promise<Ready>;
}
