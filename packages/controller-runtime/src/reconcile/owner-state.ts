import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '@muster/kube-client';
import { isControlledBy, isTerminating, type Owner } from '@muster/labels';
import type { CachedObject, CacheOf, Source, WatchState } from '../cache/source.ts';
import type { EventSpec } from '../events/recorder.ts';
import { Refusals } from './backoff/refusals.ts';
import { Repeats } from './backoff/repeats.ts';
import { withOldObservedNames } from './deprecated-members.ts';
import type { ObservedState } from './observed.ts';
import { mapsToOwner, ownerKey } from './owner-key.ts';
import type { BestEffortApply } from './plan.ts';
import type { Poll, Polls } from './poller.ts';
import { objectKey, type Read, WATCH_STATE } from './read-index.ts';
import type { LastStatusWrite } from './status-change.ts';
import { StatusPace } from './status-pace.ts';
import { UncachedLookups } from './uncached-lookups.ts';
import { UnconfirmedWrites } from './unconfirmed-writes.ts';

export interface TerminatingChild {
  readonly resource: Resource;
  readonly object: CachedObject;
}

interface DeletedChild {
  readonly source: Source<CachedObject>;
  readonly object: CachedObject;
}

/** One reconcile's view of the cluster, and what the planner read from it. */
export interface Observation {
  readonly observed: ObservedState;
  /** What the planner read by name from related sources, and the watch states that it read. */
  readonly reads: readonly Read[];
  /** Those of the children that the planner has read which are being deleted. */
  readonly terminating: readonly TerminatingChild[];
  /** How many children the planner has listed. */
  childCount(): number;
  /**
   * Forgets the deleted children that this view shows. Call it once the plan's writes to the owner are stored, since
   * until then the next reconcile has to see them again. Returns whether the planner saw any.
   */
  forgetDeleted(): boolean;
}

/** What the runtime remembers of one owner besides the caches. It lasts as long as the owner's uid. */
export class OwnerState {
  readonly owner: Owner;
  readonly poller: Polls;
  readonly lookups: UncachedLookups;
  readonly unconfirmed = new UnconfirmedWrites();
  readonly refusals = new Refusals();
  readonly repeats = new Repeats();
  readonly statusPace = new StatusPace();
  lastStatus: LastStatusWrite | undefined;
  /** That status as the owners' `trim` keeps it. If the cache shows another, someone else has changed it. */
  lastCachedStatus: unknown;
  /** What the planner is given as `observed.waits`. */
  waits: readonly EventSpec[] = [];
  /** Until then (`Clock.elapsed`), changes to children are gathered into one reconcile. */
  debounceUntil = 0;
  /** When the last reconcile that wrote to children ended. */
  actedAt = 0;
  /** Whether the last reconcile had to go ahead although the watches did not show our writes. */
  wasWatchBehind = false;
  readonly #cacheOf: CacheOf;
  readonly #deleted = new Set<DeletedChild>();
  /** The uids of the children that we deleted while the cache lacked them. */
  readonly #deletedUncached = new Set<string>();
  #lastEvents: ReadonlySet<string> | undefined;
  #lastBestEffort: BestEffortApply | undefined;
  #polledSince: ReadonlyMap<string, number> | undefined;

  constructor(owner: Owner, cacheOf: CacheOf, poller: Polls) {
    this.owner = owner;
    this.poller = poller;
    this.lookups = new UncachedLookups(owner, cacheOf);
    this.#cacheOf = cacheOf;
  }

  /** Whether a write of ours may have taken effect that the caches do not show. */
  get hasUnconfirmedWrite(): boolean {
    return this.unconfirmed.version !== undefined || this.lookups.hasUnconfirmedCreate;
  }

  /**
   * We have deleted a child that only a lookup showed. No expectation waits for its deletion, since the watch may never
   * report it. If the watch was only behind and does report it, that must not be taken for someone else's doing.
   */
  deletedUncached(uid: string): void {
    this.#deletedUncached.add(uid);
  }

  /** The watch has reported a deletion that no expectation was waiting for. */
  childDeleted(source: Source<CachedObject>, object: CachedObject): void {
    if (!isControlledBy(object, this.owner) || this.#deletedUncached.has(object.metadata.uid)) return;
    this.#deleted.add({ source, object });
    // A watch with a label selector also reports a deletion when the label is removed. Only a GET tells the two apart.
    const { namespace, name } = object.metadata;
    if (!isTerminating(object)) this.lookups.add({ source, namespace, name });
  }

  /** If the view is not `complete`, no child is shown as deleted, because that could not be confirmed. */
  observe(complete = true): Observation {
    const { owner, lookups } = this;
    const deletedChildren = complete ? [...this.#deleted] : [];
    const reads: Read[] = [];
    const terminating: TerminatingChild[] = [];
    let childCount = 0;
    let sawDeleted = false;

    const watchState = (source: Source<CachedObject>): WatchState => {
      reads.push({ source, what: WATCH_STATE });
      return this.#cacheOf(source).watchState?.() ?? { kind: 'synced' };
    };
    // Reading the state is what starts an on-demand watch, and has the owner reconciled again once it is synced.
    const demand = (source: Source<CachedObject>): void => void (source.onDemand && watchState(source));
    const mapped = <T extends CachedObject>(source: Source<T>): T[] => {
      demand(source);
      const indexed = this.#cacheOf(source).byIndex(ownerKey(owner.kind, owner.namespace, owner.name));
      return [...indexed].filter((object) => mapsToOwner(source, object, owner));
    };
    const noteIfTerminating = (
      { resource, isRelated }: Source<CachedObject>,
      object?: CachedObject,
    ): void => {
      if (object && !isRelated && isTerminating(object)) terminating.push({ resource, object });
    };

    // Each cast below holds because the object came from that source's own `trim`.
    const observed = withOldObservedNames({
      writtenStatus: this.lastStatus?.sent,
      waits: this.waits,
      watchState,
      related: mapped,
      pollResult: (source, key) => this.poller.result(source, key),
      polledSince: (key) => this.#polledSince?.get(key),
      find: <T extends CachedObject>(source: Source<T>, name: string, namespace = owner.namespace) => {
        demand(source);
        if (source.isRelated) reads.push({ source, what: objectKey(source, namespace, name) });
        const found = lookups.find({ source, namespace, name });
        noteIfTerminating(source, found);
        return found as T | undefined;
      },
      children: <T extends CachedObject>(source: Source<T>) => {
        const children = mapped(source).concat(lookups.foundIn(source) as T[]);
        childCount += children.length;
        for (const child of children) noteIfTerminating(source, child);
        return children;
      },
      deleted: <T extends CachedObject>(source: Source<T>) => {
        const isGone = ({ metadata: { namespace, name, uid } }: CachedObject): boolean =>
          lookups.find({ source, namespace, name })?.metadata.uid !== uid;
        const deleted = deletedChildren.filter((each) => each.source === source && isGone(each.object));
        sawDeleted ||= deleted.length > 0;
        return deleted.map((each) => each.object as T);
      },
    });
    const forgetDeleted = (): boolean => {
      for (const each of deletedChildren) this.#deleted.delete(each);
      return sawDeleted;
    };
    return { observed, reads, terminating, childCount: () => childCount, forgetDeleted };
  }

  /** Starts a plan's new polls, and stops those that it leaves out. */
  keepPolls(polls: readonly Poll[] | undefined, now: number): void {
    this.poller.keep(polls);
    const before = this.#polledSince;
    this.#polledSince = polls?.length
      ? new Map(polls.map(({ key }) => [key, before?.get(key) ?? now]))
      : undefined;
  }

  /** A plan's `bestEffort`, unless the previous plan had the same. */
  newBestEffort(apply: BestEffortApply | undefined): BestEffortApply | undefined {
    const isRepeat = isDeepStrictEqual(apply, this.#lastBestEffort);
    this.#lastBestEffort = apply;
    return isRepeat ? undefined : apply;
  }

  /**
   * Those of a plan's events that the previous plan did not have. In the first reconcile an earlier process may have
   * sent any of them, so they are marked to be sent only if the cluster does not have them yet.
   */
  newEvents(events: readonly EventSpec[] = []): EventSpec[] {
    const before = this.#lastEvents;
    const identity = ({ reason, message }: EventSpec): string => `${reason} ${message}`;
    this.#lastEvents = new Set(events.map(identity));
    return before
      ? events.filter((event) => !before.has(identity(event)))
      : events.map((event) => ({ ...event, unlessPresent: true }));
  }
}
