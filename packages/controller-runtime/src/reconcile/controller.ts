import type { Child } from '@muster/labels';
import type { Cached, Source } from '../cache/source.ts';
import type { CounterSpec } from '../metrics/metrics.ts';
import type { Count, Plan } from './plan.ts';
import type { Probe, Reading } from './poller.ts';

/** A trimmed object that still says who owns it. */
export type Tracked = Cached & Child;

/** What a planner may know of the cluster. Names are in the owner's namespace. */
export interface Observed {
  /** Candidates to be the owner's children. Some may be another owner's, or nobody's: `claim` sorts them. */
  children<T extends Tracked>(source: Source<T>): readonly T[];
  /** The last state of the owner's children that someone else has deleted since the last pass. */
  departed<T extends Tracked>(source: Source<T>): readonly T[];
  /** Any object of a source by name, whoever owns it. */
  find<T extends Tracked>(source: Source<T>, name: string): T | undefined;
  /** The latest result of a poll that the last plan asked for. There is none at first, and none after a restart. */
  reading<Value>(probe: Probe<never, Value>, key: string): Reading<Value> | undefined;
  /** The status that this process last wrote, with any fields that the CRD then pruned. */
  readonly writtenStatus: unknown;
}

export interface Lookup {
  readonly source: Source<Tracked>;
  readonly name: string;
  /** For an object that someone else has to create: read it before every pass, not only the first. */
  readonly untilFound?: boolean;
}

export interface Controller<Owner extends Tracked = Tracked, Status = unknown> {
  /** Names its queue and metrics, and is the source of its events. */
  readonly name: string;
  readonly owners: Source<Owner>;
  /** Sources of children, made with `childSource`. Controllers that share one share its watch. */
  readonly watches: readonly Source<Tracked>[];
  /** Served as zero from the start. */
  readonly counters?: readonly CounterSpec[];
  /** Skip this controller, rather than fail, when the cluster does not serve its owners. */
  readonly optional?: boolean;
  /** Objects that may exist without the labels that their source watches. They are read by name. */
  lookups?(owner: Owner): readonly Lookup[];
  /** Pure: no client, no clock, no logger. `now` is in milliseconds since the epoch. */
  plan(owner: Owner, observed: Observed, now: number): Plan<Status>;
  /** What to count when an owner has been deleted. */
  onGone?(owner: Owner): readonly Count[];
}
