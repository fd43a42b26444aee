import type { KubeClient } from '@muster/kube-client';
import type { CachedObject, Source } from '../cache/source.ts';
import type { CounterSpec, GaugeSample } from '../metrics/metrics.ts';
import { completeObserved, exposeOldNames } from './deprecated-members.ts';
import type { Observed, ObservedState } from './observed.ts';
import type { Count, Plan } from './plan.ts';
import { isSameJson, statusOf } from './status-change.ts';

/** An object to read from the API server by name, because the watch's label selector may hide it. */
export interface Lookup {
  readonly source: Source<CachedObject>;
  readonly name: string;
  /** For an object that someone else has to create: read it before every reconcile, not only the first. */
  readonly untilFound?: boolean;
}

/** A gauge that is summed over the owners at each scrape. Only the leader serves it, so replicas can be added up. */
export interface OwnerGauge<Owner> extends CounterSpec {
  /** What one owner adds to it. `now` is in milliseconds since the epoch. */
  measure(owner: Owner, now: number): GaugeSample | undefined;
}

/** Everything about a controller but its planner. */
export interface ControllerSettings<Owner extends CachedObject> {
  /** Names its queue and metrics, and is the source of its events. */
  readonly name: string;
  /** The objects to reconcile. If `trim` keeps their `status`, an unchanged one is never written. */
  readonly owners: Source<Owner>;
  /** Made with `childSource` or `relatedSource`. Controllers that share a source share its watch. */
  readonly watches: readonly Source<CachedObject>[];
  /** Served as zero from the start. */
  readonly counters?: readonly CounterSpec[];
  /** Controllers may share a gauge's name, and it is then summed over the owners of them all. */
  readonly gauges?: readonly OwnerGauge<Owner>[];
  /** A gauge with no labels that is 1 while this replica runs the controller's workers, and otherwise 0. */
  readonly leaderGauge?: CounterSpec;
  /**
   * Why the workers must not start, if they must not, as when another operator runs the same objects. It is asked each
   * time that they are about to, and again every few seconds until it gives no reason. The reason is logged as an error.
   */
  whyNotStart?(
    client: KubeClient,
    options: { readonly signal: AbortSignal; readonly now: number },
  ): Promise<string | undefined>;
  /**
   * It only assists the other controllers. Whether it can work has no bearing on whether the process starts, is ready or
   * keeps the Lease.
   */
  readonly auxiliary?: boolean;
  /** The cluster need not serve its owners. Any controller waits for their CRD, but this one is not then counted as failing. */
  readonly optional?: boolean;
  /** Objects that may exist without the labels that their source watches. */
  lookups?(owner: Owner): readonly Lookup[];
  /** Whether the owner's work is over. A new leader reconciles such owners without making the others wait for them. */
  isFinished?(owner: Owner): boolean;
  /** What to count when a leader first sees an owner. A count by 0 makes a series exist before it first grows. */
  onSeen?(owner: Owner): readonly Count[];
  /** What to count when an owner has been deleted. */
  onGone?(owner: Owner, now?: number): readonly Count[];
}

export interface ControllerDefinition<Owner extends CachedObject, Status> extends ControllerSettings<Owner> {
  /** Pure: no client, no clock, no logger, and no state kept between calls. `now` is in milliseconds since the epoch. */
  plan(owner: Owner, observed: ObservedState, now: number): Plan<Status>;
}

/** What the runtime and the sandbox run. Make one with `defineController`. */
export interface Controller<
  Owner extends CachedObject = CachedObject,
  Status = unknown,
> extends ControllerSettings<Owner> {
  plan(owner: Owner, observed: Observed, now: number): Plan<Status>;
}

/** Describes a controller. The owner's type is inferred from `owners.trim`. */
export function defineController<Owner extends CachedObject, Status = unknown>(
  definition: ControllerDefinition<Owner, Status>,
): Controller<Owner, Status> {
  return {
    ...definition,
    plan(owner, observed, now) {
      const plan = definition.plan(owner, completeObserved(observed), now);
      // A program that calls `plan` itself, without the executor, takes a status in the result to mean a change.
      const { status, ...rest } = plan;
      return exposeOldNames(status && isSameJson(status.value, statusOf(owner)) ? rest : plan);
    },
  };
}
