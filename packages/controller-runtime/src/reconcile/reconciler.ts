import { Expectations, type ExpectationStatus } from '@muster/expectations';
import type { RequestOptions } from '@muster/kube-client';
import type { CachedObject } from '../cache/source.ts';
import type { EventSpec } from '../events/recorder.ts';
import type { ReconcileResult } from '../metrics/reconcile-metrics.ts';
import { retryAfterMs } from './backoff/refusals.ts';
import { applyBestEffort } from './best-effort.ts';
import { type EventHandlerOptions, EventHandlers } from './event-handlers.ts';
import { Executor, type Reconcile } from './executor.ts';
import { failingWatch, unseenWrites } from './find-waits.ts';
import { allowedActions, makePlan, type Planned } from './make-plan.ts';
import type { OwnerState } from './owner-state.ts';
import { OwnerWriter } from './owner-writer.ts';
import { Interrupted } from './perform.ts';
import type { Plan, StatusWrite } from './plan.ts';
import { Progress } from './progress.ts';
import { Reads } from './reads.ts';
import { report } from './report.ts';

export interface ReconcilerOptions extends EventHandlerOptions {
  /** Called just before each request; it throws when this process may no longer write. */
  readonly guard: () => void;
  /** Ends the requests under way. */
  readonly signal: AbortSignal;
  /**
   * For a process that may lead again with caches that it could not list afresh. By owner's uid, it has the expiry of
   * the expectations that were unmet when the last reconciler stopped. Each reconciler reads it and leaves it to the next.
   */
  readonly unmetBefore?: Map<string, number> | undefined;
}

/**
 * A reconcile takes time in proportion to the owner's children, and the number of changes to them grows with the
 * children too, so reconciling on each change would be quadratic. Waiting between reconciles in the same proportion
 * keeps the total linear. The wait is 50 ms at 1,000 children, and unnoticeable at ten.
 */
const DEBOUNCE_MS_PER_CHILD = 0.05;
/** How long a reconcile waits for the caches to show our writes before it says so, and checks the owner's deadlines. */
const WATCH_BEHIND_MS = 15_000;
/** How long it waits for them before it has the watches checked. */
const OVERDUE_MS = 25_000;
/**
 * When a watch that was behind at last shows a new pod, that event is old, and those that say how the pod fared follow
 * it. A plan made before they are read would take the pod for one that has never started.
 */
const CATCH_UP_MS = 2000;
/** Creations stop for a plan's `requeueAt`, but not before they have had this long, or a short one would starve them. */
const MIN_CREATION_MS = 1000;
/** The reconcile after an undone patch comes while the repeat is still put off, so that it can name that wait. */
const AFTER_UNDONE_MS = 1000;

/** Reconciles one controller's owners: waits for the cache, calls the planner, and has the plan carried out. */
export class Reconciler {
  readonly #options: ReconcilerOptions;
  readonly #expectations = new Expectations();
  readonly #executor: Executor;
  readonly #handlers: EventHandlers;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    this.#executor = new Executor(options, this.#expectations);
    this.#handlers = new EventHandlers(options, this.#expectations);
  }

  /** Queues every owner and follows the caches from here on. Returns a function that stops following. */
  start(): () => void {
    const stop = this.#handlers.start();
    return () => {
      const { clock, unmetBefore } = this.#options;
      for (const { owner } of this.#handlers.states.values()) {
        const expectations = this.#expectations.check(owner.uid, clock.elapsed());
        if (!expectations.met) unmetBefore?.set(owner.uid, expectations.expiresAt);
      }
      stop();
    };
  }

  /** Whether the caches show everything that we have written. */
  get isCaughtUp(): boolean {
    const states = [...this.#handlers.states.values()];
    const isInherited = ({ owner }: OwnerState): boolean => !this.#checkExpectations(owner.uid).met;
    if (this.#options.unmetBefore?.size && states.some(isInherited)) return false;
    return this.#expectations.size === 0 && !states.some((state) => state.hasUnconfirmedWrite);
  }

  /** It never rejects: a failure is logged and retried, and harms no other key. `onRequest` is called as each request is sent. */
  async reconcile(key: string, onRequest?: () => void): Promise<ReconcileResult> {
    try {
      return await this.#reconcile(key, onRequest);
    } catch (error) {
      return this.#failed(key, [error]);
    }
  }

  async #reconcile(key: string, onRequest: (() => void) | undefined): Promise<ReconcileResult> {
    const { controller, clock, queue, signal } = this.#options;
    const guard = (): void => {
      this.#options.guard();
      onRequest?.();
    };
    const state = this.#handlers.states.get(key);
    const cached = state && this.#cachedOwner(state);
    if (!state || !cached) {
      queue.forget(key);
      return 'success';
    }
    const expectations = this.#checkExpectations(state.owner.uid);
    const dueAt = this.#dueAt(state, expectations);
    if (dueAt > clock.elapsed()) return this.#requeueAt(key, dueAt);

    const request: RequestOptions = { lane: key, guard, signal };
    const progress = new Progress();
    const reads = new Reads(this.#options, state, request, progress);
    // Why the view of the owner or of its children is incomplete, if it is.
    let gap = state.unconfirmed.version === undefined ? undefined : await reads.owner(cached);
    if (!expectations.met) gap ??= unseenWrites(this.#options);
    state.wasWatchBehind = !expectations.met;
    if (expectations.met) state.lookups.begin(controller.lookups?.(cached) ?? []);
    else progress.resumeAt = Math.min(expectations.expiresAt, this.#verifyWatches(state));
    while (!gap && !state.lookups.areAllRead) gap = await reads.children();

    // The reads took time. If the owner was deleted or replaced meanwhile, that event has queued the key again.
    const owner = this.#cachedOwner(state);
    if (owner?.metadata.uid !== state.owner.uid) return 'success';
    // If it has changed while a write is unconfirmed, the change may be that write, which has to be resolved first.
    const { namespace, resourceVersion } = owner.metadata;
    const reconcile = { owner, subject: { ...state.owner, namespace }, state, request };
    if ((state.unconfirmed.version ?? resourceVersion) !== resourceVersion) {
      if (gap) report(this.#options, reconcile.subject, state.newEvents([gap]));
      return progress.errors.length > 0 ? this.#unfinished(key, progress) : this.#retry(key);
    }
    return gap
      ? this.#writeStatusAlone(key, reconcile, progress, gap)
      : this.#planAndExecute(key, reconcile, progress);
  }

  /** When the owner's next reconcile may begin (`Clock.elapsed`). */
  #dueAt(state: OwnerState, expectations: ExpectationStatus): number {
    if (!expectations.met) return state.actedAt + WATCH_BEHIND_MS;
    if (state.wasWatchBehind) {
      state.wasWatchBehind = false;
      state.debounceUntil = this.#options.clock.elapsed() + CATCH_UP_MS;
    }
    return state.debounceUntil;
  }

  /** Has the caches check on their watches, if our writes are long overdue. If not yet, it returns when they will be. */
  #verifyWatches({ actedAt }: OwnerState): number {
    const { controller, cacheOf, clock } = this.#options;
    if (clock.elapsed() < actedAt + OVERDUE_MS) return actedAt + OVERDUE_MS;
    for (const source of controller.watches) cacheOf(source).verify?.();
    return Infinity;
  }

  #checkExpectations(uid: string): ExpectationStatus {
    const { controller, cacheOf, clock, unmetBefore } = this.#options;
    const now = clock.elapsed();
    if (unmetBefore?.size && !failingWatch({ controller, cacheOf })) unmetBefore.clear();
    const until = unmetBefore?.get(uid) ?? now;
    // No event is awaited for those, so only a timer notices that the watches work again.
    return until > now
      ? { met: false, pending: 1, expiresAt: Math.min(until, now + CATCH_UP_MS) }
      : this.#expectations.check(uid, now);
  }

  async #planAndExecute(key: string, reconcile: Reconcile, progress: Progress): Promise<ReconcileResult> {
    const { clock, queue } = this.#options;
    const { subject, state } = reconcile;
    report(this.#options, subject, state.lookups.prune());
    const { plan, observation } = this.#plan(key, reconcile);
    this.#handlers.reads.set(key, observation.reads);
    state.keepPolls(plan.polls, clock.now());
    state.repeats.forgetOld(clock.elapsed());
    const debounceUntil = clock.elapsed() + Math.floor(observation.childCount() * DEBOUNCE_MS_PER_CHILD);
    if (!plan.actions?.length) state.debounceUntil = debounceUntil;

    const bestEffort = state.newBestEffort(plan.bestEffort);
    if (bestEffort) await applyBestEffort(this.#options, reconcile, bestEffort);
    const writer = new OwnerWriter(this.#options, reconcile, progress);
    // Once the patch has recorded the deleted children they are forgotten, even if the status is then refused.
    const patched = plan.patch ? await writer.patch(plan.patch, observation.forgetDeleted) : 'stored';
    if (patched === 'retry') return this.#unfinished(key, progress);
    const changedStatus = writer.ifChanged(patched === 'stored' ? plan.status : plan.withoutPatch?.status);
    const status = changedStatus && this.#whenDue(key, state, changedStatus, observation.childCount());
    const updated = status ? await writer.status(status) : 'stored';
    if (updated === 'retry') return this.#unfinished(key, progress);

    // The next plan will not see the deleted children and so may differ, and no watch event would bring it about.
    if (patched === 'stored' && updated === 'stored' && observation.forgetDeleted()) queue.add(key);
    report(this.#options, subject, state.newEvents(plan.events));

    const replanAt = Math.max(plan.requeueAt ?? Infinity, clock.now() + MIN_CREATION_MS);
    const isOutdated = (): boolean => writer.isOutdated || clock.now() >= replanAt;
    const actions = allowedActions(plan, { patch: patched === 'stored', status: updated === 'stored' });
    await this.#executor.act({ ...reconcile, progress, isOutdated }, actions);
    if (progress.acted) state.actedAt = clock.elapsed();
    else state.debounceUntil = debounceUntil;
    // If the owner was deleted while its children were being created, nothing else would remove their expectations.
    if (this.#handlers.states.get(key) !== state) this.#expectations.forget(subject.uid);
    return this.#queueNext(key, plan, progress, status !== changedStatus);
  }

  /** Decides when the next reconcile is due, once a plan's actions have been sent. */
  #queueNext(key: string, plan: Plan, progress: Progress, isStatusPutOff: boolean): ReconcileResult {
    const { clock, queue } = this.#options;
    if (progress.advanced && progress.errors.length === 0) queue.add(key);
    if (progress.errors.length > 0 || progress.resumeAt < Infinity) return this.#unfinished(key, progress);
    if (progress.wasUndone) return this.#requeueAt(key, clock.elapsed() + AFTER_UNDONE_MS);
    if (plan.blocked || (progress.acted && !progress.advanced)) return this.#retry(key);
    // A status that was put off may be one that keeps failing, so the backoff is not reset until it has been written.
    if (!isStatusPutOff) queue.forget(key);
    if (plan.requeueAt === undefined) return 'success';
    if (plan.requeueAt <= clock.now()) queue.add(key);
    return 'requeue_after';
  }

  /** No child is written and nothing is recorded from an incomplete view. But the user is told, and deadlines hold. */
  async #writeStatusAlone(
    key: string,
    reconcile: Reconcile,
    progress: Progress,
    gap: EventSpec,
  ): Promise<ReconcileResult> {
    const { plan } = this.#plan(key, reconcile, gap);
    const writer = new OwnerWriter(this.#options, reconcile, progress);
    const status = writer.ifChanged(plan.withoutPatch?.status);
    report(this.#options, reconcile.subject, reconcile.state.newEvents(plan.events));
    if (status && (await writer.status(status)) === 'retry') this.#options.queue.retry(key);
    return this.#unfinished(key, progress);
  }

  #plan(key: string, reconcile: Reconcile, gap?: EventSpec): Planned {
    const { clock, queue } = this.#options;
    const plannedAt = clock.now();
    const planned = makePlan(this.#options, reconcile, gap);
    // The timer is set before any write, so that a deadline is kept even while writes fail and back off. A time that
    // had already passed counts only once the plan has been carried out. While its writes are put off, the reconciles
    // would send no request, and so follow each other without ever yielding to the event loop.
    const { requeueAt = plannedAt } = planned.plan;
    if (requeueAt > plannedAt) queue.addAfter(key, Math.max(0, requeueAt - clock.now()));
    return planned;
  }

  /** Queues the key again after a reconcile that could not send all of its plan. */
  #unfinished(key: string, { errors, resumeAt }: Progress): ReconcileResult {
    if (resumeAt < Infinity) this.#requeueAt(key, resumeAt);
    if (errors.length > 0) return this.#failed(key, errors);
    return resumeAt < Infinity ? 'requeue_after' : this.#retry(key);
  }

  #requeueAt(key: string, elapsed: number): ReconcileResult {
    const { clock, queue } = this.#options;
    queue.addAfter(key, elapsed - clock.elapsed());
    return 'requeue_after';
  }

  /** The status, unless it can wait and follows close on the last one. The key is then queued for when it is due. */
  #whenDue<T>(
    key: string,
    state: OwnerState,
    status: StatusWrite<T>,
    children: number,
  ): StatusWrite<T> | undefined {
    const { clock, queue } = this.#options;
    const waitMs = state.statusPace.dueAt - clock.elapsed();
    if (status.canWait && waitMs > 0) {
      queue.addAfter(key, waitMs);
      return undefined;
    }
    state.statusPace.written(clock.elapsed(), children);
    return status;
  }

  #retry(key: string): ReconcileResult {
    this.#options.queue.retry(key);
    return 'requeue_after';
  }

  #failed(key: string, errors: readonly unknown[]): ReconcileResult {
    const { controller, queue, log, signal } = this.#options;
    const [err] = errors;
    if (signal.aborted || err instanceof Interrupted) return 'requeue_after';
    log.warn(
      { controller: controller.name, key, err, failures: errors.length },
      'A reconcile failed and will be retried',
    );
    queue.retry(key, Math.max(0, ...errors.map(retryAfterMs)));
    return 'error';
  }

  #cachedOwner({ owner }: OwnerState): CachedObject | undefined {
    const { controller, cacheOf } = this.#options;
    return cacheOf(controller.owners).get(owner.namespace || undefined, owner.name);
  }
}
