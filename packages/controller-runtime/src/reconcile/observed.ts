import type { CachedObject, Source, WatchState } from '../cache/source.ts';
import type { EventSpec } from '../events/recorder.ts';
import type { PollResult, PollSource } from './poller.ts';

/** What a planner can read of the cluster. */
export interface ObservedState extends Observed {
  /** The last state of the owner's children that someone else has deleted since the last reconcile. */
  deleted<T extends CachedObject>(source: Source<T>): readonly T[];
  /** The objects that a `relatedSource` maps to this owner. */
  related<T extends CachedObject>(source: Source<T>): readonly T[];
  /** Whether a source's cache can be trusted. The owner is reconciled again when that changes. */
  watchState(source: Source<CachedObject>): WatchState;
  /**
   * What the runtime knows to hold the owner up: a write that is refused or that someone keeps undoing, a child that
   * stays terminating, or a watch that does not show our writes. The runtime sends these events itself.
   */
  readonly waits: readonly EventSpec[];
  /** The latest result of a poll that the last plan asked for. There is none at first, and none after a restart. */
  pollResult<Value>(source: PollSource<never, Value>, key: string): PollResult<Value> | undefined;
  /**
   * Since when the plans have asked for a poll with this key, whatever its target, in milliseconds since the epoch. A
   * planner that waits for a result can bound the wait by it.
   */
  polledSince(key: string): number | undefined;
}

/**
 * The least that a caller of `Controller.plan` must supply. A planner should take an `ObservedState`, which
 * `defineController` completes from this.
 */
export interface Observed {
  /** Candidates to be the owner's children. Some may be another owner's, or nobody's: `claim` sorts them. */
  children<T extends CachedObject>(source: Source<T>): readonly T[];
  /**
   * One object by name, whoever owns it. The namespace is the owner's unless given. For a `relatedSource`, the owner
   * is reconciled again when an object of that name appears, changes or is deleted.
   */
  find<T extends CachedObject>(source: Source<T>, name: string, namespace?: string): T | undefined;
  /** The status that this process last wrote, with any fields that the CRD then pruned. */
  readonly writtenStatus: unknown;
  /** @deprecated Use `deleted` of `ObservedState`. */
  departed<T extends CachedObject>(source: Source<T>): readonly T[];
  /** @deprecated Use `pollResult` of `ObservedState`. */
  reading<Value>(source: PollSource<never, Value>, key: string): PollResult<Value> | undefined;
}
