import type { Lifetime, Stage } from '../stage/stage.ts';
import type { Order, Wanted } from '../work/jobs.ts';

/** A process under measurement. */
export interface Runner {
  readonly pid: number;
  /** Resolves, with the cause, if the process ends. */
  readonly died: Promise<string>;
}

/** A contender that is running and idle. */
export interface Ready extends Runner {
  /** Sets the work going. The clock starts just before this is called. */
  go(): Promise<unknown>;
}

export interface Contender {
  readonly name: string;
  /** The fastest contender with this mark is the limit that ratios are taken to. */
  readonly isLimit: boolean;
  /** Contenders with the same word here must store the very same objects. */
  readonly output?: string;
  /** For one that takes minutes, and whose time is set by its rate limit rather than by chance. */
  readonly mostRounds?: number;
  /** The names that it makes, where they are not an operator's. */
  wanted?(orders: readonly Order[]): Wanted;
  prepare(stage: Stage, orders: readonly Order[], lifetime: Lifetime): Promise<Ready>;
}
