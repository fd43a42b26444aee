import { isDeepStrictEqual } from 'node:util';
import type { Expectations } from '@muster/expectations';
import { isTerminating } from '@muster/labels';
import type { CachedObject, Change, Source } from '../cache/source.ts';
import type { Logger } from '../logger.ts';
import { expectationKind, type ReconcileDependencies } from './executor.ts';
import { ownerOf, mapsToOwner, ownerKey } from './owner-key.ts';
import { OwnerState } from './owner-state.ts';
import type { Count } from './plan.ts';
import { Poller } from './poller.ts';
import type { Queue, QueuePriority } from './queue.ts';
import { objectKey, ReadIndex, WATCH_STATE } from './read-index.ts';

export interface EventHandlerOptions extends ReconcileDependencies {
  readonly queue: Queue;
  readonly log: Logger;
}

type ObjectChange = Exclude<Change<CachedObject>, { type: 'listed' }>;

/** Turns the changes in one controller's caches into queued keys, and keeps an `OwnerState` for each owner. */
export class EventHandlers {
  /** By the owner's key. */
  readonly states = new Map<string, OwnerState>();
  readonly reads = new ReadIndex();
  readonly #options: EventHandlerOptions;
  readonly #expectations: Expectations;

  constructor(options: EventHandlerOptions, expectations: Expectations) {
    this.#options = options;
    this.#expectations = expectations;
  }

  /** Queues every owner and follows the caches from here on. Returns a function that stops following. */
  start(): () => void {
    const { controller, cacheOf } = this.#options;
    const unsubscribes = [
      cacheOf(controller.owners).subscribe((change) => this.#ownerChanged(change)),
      ...controller.watches.flatMap((source) => [
        cacheOf(source).subscribe((change) => this.#watchedChanged(source, change)),
        cacheOf(source).subscribeToWatchState?.(() => this.#enqueueReaders(source, WATCH_STATE)),
      ]),
    ];
    for (const object of cacheOf(controller.owners).values()) {
      this.#ownerChanged(
        { type: 'stored', object, previous: undefined },
        controller.isFinished?.(object) ? 'low' : 'normal',
      );
    }
    return () => {
      for (const unsubscribe of unsubscribes) unsubscribe?.();
      for (const key of this.states.keys()) this.#forget(key);
    };
  }

  #ownerChanged(change: Change<CachedObject>, priority = priorityOf(change)): void {
    const { controller, queue, metrics, clock } = this.#options;
    const kind = expectationKind(controller, controller.owners);
    if (change.type === 'listed') return this.#listed(kind, change.startedAt);

    const count = (counts: readonly Count[] = []): void => {
      for (const { counter, labels, by } of counts) metrics.count(counter, labels, by);
    };
    const { metadata } = change.object;
    const key = ownerKey(controller.owners.resource.kind, metadata.namespace, metadata.name);
    if (change.type === 'removed') {
      this.#forget(key);
      count(controller.onGone?.(change.object, clock.now()));
    } else if (this.states.get(key)?.owner.uid !== metadata.uid) {
      this.states.set(key, this.#newState(key, change.object));
      count(controller.onSeen?.(change.object));
    } else if (isTerminating(change.object)) {
      this.#expectations.observeDeletion(metadata.uid, { kind, ...metadata });
    }
    // A deleted owner is queued too, because its key may have a timer, and only the start of a reconcile cancels that.
    queue.add(key, priority);
  }

  #newState(key: string, owner: CachedObject): OwnerState {
    const { controller, client, clock, cacheOf, log } = this.#options;
    const poller = new Poller({
      client,
      clock,
      onResult: () => this.#enqueue(key),
      onError: (err, poll) => log.warn({ controller: controller.name, key, poll, err }, 'A poll failed'),
    });
    return new OwnerState(ownerOf(controller.owners.resource, owner), cacheOf, poller);
  }

  #forget(key: string): void {
    const state = this.states.get(key);
    if (!state) return;
    state.poller.keep([]);
    this.#expectations.forget(state.owner.uid);
    this.#options.queue.forget(key);
    this.reads.set(key, []);
    this.states.delete(key);
  }

  #watchedChanged(source: Source<CachedObject>, change: Change<CachedObject>): void {
    // Controllers share their watches, and most clusters have no owner of most kinds, so this is the usual case.
    if (this.states.size === 0) return;
    if (change.type === 'listed')
      this.#listed(expectationKind(this.#options.controller, source), change.startedAt);
    else if (source.isRelated) this.#relatedChanged(source, change);
    else this.#childChanged(source, change);
  }

  #childChanged(source: Source<CachedObject>, change: ObjectChange): void {
    const { object } = change;
    const kind = expectationKind(this.#options.controller, source);
    const child = { kind, name: object.metadata.name, uid: object.metadata.uid };
    const isGoing = change.type === 'removed' || isTerminating(object);

    for (const [key, state] of this.#ownersOf(source, change)) {
      const wasExpected = isGoing && this.#expectations.observeDeletion(state.owner.uid, child);
      if (change.type === 'stored') this.#expectations.observeChild(state.owner.uid, child);
      else if (!wasExpected) state.childDeleted(source, object);
      this.#enqueue(key);
    }
  }

  #relatedChanged(source: Source<CachedObject>, change: ObjectChange): void {
    const { object } = change;
    // Objects such as Nodes are updated often, in fields that `trim` drops. No plan can depend on those.
    if (change.type === 'stored' && change.previous && differOnlyInVersion(change.previous, object)) return;
    for (const key of this.#ownersOf(source, change).keys()) this.#enqueue(key);
    this.#enqueueReaders(source, objectKey(source, object.metadata.namespace, object.metadata.name));
  }

  /** This controller's owners that the object maps to, and those that it mapped to before the change. */
  #ownersOf(source: Source<CachedObject>, change: ObjectChange): Map<string, OwnerState> {
    const owners = new Map<string, OwnerState>();
    const previous = change.type === 'stored' ? change.previous : undefined;
    for (const object of previous ? [change.object, previous] : [change.object]) {
      for (const key of source.indexKeys?.(object) ?? []) {
        const state = this.states.get(key);
        if (state && mapsToOwner(source, object, state.owner)) owners.set(key, state);
      }
    }
    return owners;
  }

  /** A fresh list shows every write made before it began, including those whose events the old watch missed. */
  #listed(kind: string, startedAt: number): void {
    const uids = new Set(this.#expectations.observeList(kind, startedAt));
    if (uids.size === 0) return;
    for (const [key, { owner }] of this.states) if (uids.has(owner.uid)) this.#enqueue(key);
  }

  #enqueueReaders(source: Source<CachedObject>, what: string): void {
    for (const key of this.reads.readersOf(source, what)) this.#enqueue(key);
  }

  #enqueue(key: string): void {
    const { clock, queue } = this.#options;
    const state = this.states.get(key);
    const now = clock.elapsed();
    // While expectations are unmet a reconcile could do nothing. The event that meets the last of them queues the key.
    if (!state || !this.#expectations.check(state.owner.uid, now).met) return;
    if (state.debounceUntil > now) queue.addAfter(key, state.debounceUntil - now);
    else queue.add(key);
  }
}

/** A change of the spec, such as suspending a job, may end its trouble, and so must not wait among the keys that hang. */
function priorityOf(change: Change<CachedObject & { readonly spec?: unknown }>): QueuePriority {
  if (change.type !== 'stored' || !change.previous) return 'normal';
  const { previous, object } = change;
  const isSame =
    isTerminating(previous) === isTerminating(object) && isDeepStrictEqual(previous.spec, object.spec);
  return isSame ? 'normal' : 'high';
}

function differOnlyInVersion(before: CachedObject, after: CachedObject): boolean {
  const { resourceVersion } = after.metadata;
  return isDeepStrictEqual({ ...before, metadata: { ...before.metadata, resourceVersion } }, after);
}
