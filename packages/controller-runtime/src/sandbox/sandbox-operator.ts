import type { ObjectRef } from '@muster/kube-client';
import { controllerOf, isTerminating } from '@muster/labels';
import type { CachedObject, Change, Source } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { Controller } from '../reconcile/controller.ts';
import { withCurrentNames } from '../reconcile/deprecated-members.ts';
import { batches, sourceOfAction } from '../reconcile/executor.ts';
import type { ObservedState } from '../reconcile/observed.ts';
import { ownerOf } from '../reconcile/owner-key.ts';
import { type Observation, OwnerState } from '../reconcile/owner-state.ts';
import type { Action, Plan, Report } from '../reconcile/plan.ts';
import { isStatusUnchanged, statusOf } from '../reconcile/status-change.ts';
import { ManualPolls } from './manual-polls.ts';
import type { MemoryCluster } from './memory-cluster.ts';
import { WatchCache, WatchCaches } from './watch-caches.ts';
import { performAction, performApply, type SandboxWrite } from './writes.ts';

/** What the operator remembers of one owner. */
export interface SandboxOwner {
  readonly ref: ObjectRef;
  readonly state: OwnerState;
  readonly polls: ManualPolls;
  /** What the plan that is yet to be executed was made from. */
  observation?: Observation | undefined;
  /** From the last plan that was executed. */
  requeueAt?: number | undefined;
}

export interface Execution {
  readonly writes: SandboxWrite[];
  /** The planner saw deleted children, so its next plan may differ although this one wrote nothing. */
  readonly sawDeleted: boolean;
}

/**
 * The synchronous counterpart of `Reconciler` and `Executor`, with the same caches and per-owner state. Its watches
 * never lag and its requests never fail, so it needs no queue, expectations or backoff. One instance stands for one
 * process: a new one remembers nothing.
 */
export class SandboxOperator {
  readonly caches = new WatchCaches();
  /** By uid. */
  readonly owners = new Map<string, SandboxOwner>();
  readonly stop: () => void;
  readonly #controller: Controller;
  readonly #cluster: MemoryCluster;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #report: (ownerUid: string, reports?: readonly Report[]) => void;
  /** The uids of children that we have deleted, until the watch first shows them as going. */
  readonly #expectedDeletions = new Set<string>();

  constructor(
    controller: Controller,
    cluster: MemoryCluster,
    clock: Pick<Clock, 'now'>,
    report: (ownerUid: string, reports?: readonly Report[]) => void,
  ) {
    this.#controller = controller;
    this.#cluster = cluster;
    this.#clock = clock;
    this.#report = report;
    for (const source of new Set([controller.owners, ...controller.watches])) this.#watch(source, clock);
    this.stop = cluster.subscribe((change) => this.caches.forEach((cache) => cache.apply(change)));
  }

  observe(owner: SandboxOwner): ObservedState {
    const { lookups } = owner.state;
    lookups.begin(this.#controller.lookups?.(this.#cached(owner)) ?? []);
    lookups.readSync((resource, ref) => this.#cluster.get(resource, ref));
    lookups.prune();
    owner.observation = owner.state.observe();
    return owner.observation.observed;
  }

  /** The planner's plan, without a status that the owner already has. */
  plan(owner: SandboxOwner, now: number): Plan {
    const plan = withCurrentNames(this.#controller.plan(this.#cached(owner), this.observe(owner), now));
    return { ...plan, status: this.#changedStatus(owner, plan) };
  }

  /** Stops before the write that would exceed `maxWrites`. */
  execute(owner: SandboxOwner, given: Plan, maxWrites = Infinity): Execution {
    const plan = withCurrentNames(given);
    const { state, observation } = owner;
    const status = this.#changedStatus(owner, plan);
    const writes: SandboxWrite[] = [];
    const hasRoom = (): boolean => writes.length < maxWrites;
    owner.observation = undefined;
    owner.requeueAt = plan.requeueAt;
    state.keepPolls(plan.polls, this.#clock.now());

    const bestEffort = state.newBestEffort(plan.bestEffort);
    if (bestEffort && hasRoom()) writes.push(performApply(this.#cluster, bestEffort));
    if (plan.patch) {
      if (!hasRoom()) return { writes, sawDeleted: false };
      const body = plan.patch.value;
      writes.push(this.#perform(owner, { ...this.#ownerTarget(owner), ...plan.patch, type: 'merge', body }));
      observation?.forgetDeleted();
    }
    // The patch may have removed the last finalizer, and with it the owner.
    if (status && !this.owners.has(state.owner.uid)) return { writes, sawDeleted: false };
    if (status) {
      if (!hasRoom()) return { writes, sawDeleted: false };
      writes.push(this.#writeStatus(owner, status.value));
      this.#report(state.owner.uid, status.onSuccess);
    }
    const sawDeleted = observation?.forgetDeleted() ?? false;
    this.#report(state.owner.uid, state.newEvents(plan.events));

    for (const action of this.#inOrder(owner, plan.actions))
      if (hasRoom()) writes.push(this.#perform(owner, action));
    return { writes, sawDeleted };
  }

  #changedStatus(owner: SandboxOwner, { status }: Plan): Plan['status'] {
    return status && isStatusUnchanged(status.value, this.#cached(owner), owner.state.lastStatus)
      ? undefined
      : status;
  }

  #writeStatus({ ref, state }: SandboxOwner, status: unknown): SandboxWrite {
    const { resource } = this.#controller.owners;
    const before = this.#cluster.get(resource, ref);
    const wanted = { ...before, status };
    const stored = this.#cluster.replace(resource, wanted, { subresource: 'status' });
    const { namespace, name, resourceVersion } = stored.metadata;
    state.lastStatus = { sent: status, stored: statusOf(stored), resourceVersion };
    return { verb: 'status', resource, kind: resource.kind, namespace, name, body: status, before };
  }

  /** The actions batch by batch, or none if one of them needs a live owner and the owner is being deleted. */
  #inOrder({ ref }: SandboxOwner, actions: readonly Action[] = []): Action[] {
    const live = this.#cluster.get(this.#controller.owners.resource, ref);
    const needsLiveOwner = actions.some((action) => action.verb === 'patch' && action.recheckOwner);
    if (needsLiveOwner && (!live || isTerminating(live))) return [];
    return [...batches(actions)].flatMap(([, batch]) => batch);
  }

  #perform({ state, polls }: SandboxOwner, action: Action): SandboxWrite {
    const source = sourceOfAction(this.#controller, action);
    if (action.verb === 'delete') {
      const cached = this.caches.of(source).get(action.target.namespace, action.target.name);
      if (cached?.metadata.uid === action.target.uid && !isTerminating(cached))
        this.#expectedDeletions.add(action.target.uid);
    }
    const revision = this.#cluster.revision;
    const write = performAction(this.#cluster, action);
    if (action.outdates) polls.discard(action.outdates);
    if (write.refusal === 'exists')
      state.lookups.addAfterCreate({ source, namespace: write.namespace, name: write.name }, {});
    const isPatchWithoutEffect = action.verb === 'patch' && revision === this.#cluster.revision;
    if (!write.refusal && !isPatchWithoutEffect) this.#report(state.owner.uid, action.onSuccess);
    return write;
  }

  #ownerTarget({ ref, state }: SandboxOwner) {
    const { owners: source } = this.#controller;
    return {
      verb: 'patch',
      resource: source.resource,
      source,
      target: { ...ref, uid: state.owner.uid },
    } as const;
  }

  #cached({ ref }: SandboxOwner): CachedObject {
    const cached = this.caches.of(this.#controller.owners).get(ref.namespace, ref.name);
    if (!cached) throw new Error(`${this.#controller.owners.resource.kind} ${ref.name} no longer exists`);
    return cached;
  }

  #watch(source: Source<CachedObject>, clock: Pick<Clock, 'now'>): void {
    const cache = new WatchCache(source, clock);
    const { resource } = source;
    this.caches.set(source, cache);
    if (source === this.#controller.owners) cache.subscribe((change) => this.#ownerChanged(change));
    else if (!source.isRelated) cache.subscribe((change) => this.#childChanged(source, change));
    for (const object of this.#cluster.list(resource))
      cache.apply({ resource, object, before: undefined, after: object });
  }

  #ownerChanged(change: Change<CachedObject>): void {
    if (change.type === 'listed') return;
    const { namespace, name, uid } = change.object.metadata;
    if (change.type === 'removed') {
      this.owners.delete(uid);
      this.#report(uid, this.#controller.onGone?.(change.object));
    } else if (!this.owners.has(uid)) {
      const polls = new ManualPolls();
      const identity = ownerOf(this.#controller.owners.resource, change.object);
      const state = new OwnerState(identity, this.caches.cacheOf, polls);
      this.owners.set(uid, { ref: { namespace, name }, state, polls });
    }
  }

  #childChanged(source: Source<CachedObject>, change: Change<CachedObject>): void {
    if (change.type === 'listed') return;
    const { object } = change;
    const isGoing = change.type === 'removed' || isTerminating(object);
    const wasExpected = isGoing && this.#expectedDeletions.delete(object.metadata.uid);
    if (change.type === 'removed' && !wasExpected)
      this.owners.get(controllerOf(object)?.uid ?? '')?.state.childDeleted(source, object);
  }
}
