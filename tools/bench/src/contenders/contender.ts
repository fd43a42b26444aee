import type { BenchEnv, Scope } from '../env/bench-env.ts';
import type { ExpectedNames, JobParams } from '../work/jobs.ts';

/** A process under measurement. */
export interface MeasuredProcess {
  readonly pid: number;
  /** A second process of the same contender, whose CPU time and memory are added. */
  readonly secondPid?: number;
  /** Resolves, with the cause, if the process ends. */
  readonly exitCause: Promise<string>;
}

/** A contender that is running and idle. */
export interface ReadyContender extends MeasuredProcess {
  /** Starts the work. The clock starts just before this is called. */
  begin(): Promise<unknown>;
}

export interface Contender {
  readonly name: string;
  /** Ratios are taken to the fastest of the contenders for which this is true. */
  readonly isBaseline: boolean;
  /** Contenders with the same value here must store identical objects. */
  readonly output?: string;
  /** For a contender that takes minutes, and whose time does not vary because its rate limit sets it. */
  readonly maxRounds?: number;
  /** The names of the objects that it creates, if they differ from those that the operator creates. */
  expectedNames?(allParams: readonly JobParams[]): ExpectedNames;
  prepare(env: BenchEnv, allParams: readonly JobParams[], scope: Scope): Promise<ReadyContender>;
}
