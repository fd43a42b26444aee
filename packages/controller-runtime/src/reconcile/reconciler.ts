import { Expectations } from '@muster/expectations';
import { ApiError, type RequestOptions } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import type { Change, Source } from '../cache/source.ts';
import type { Logger } from '../logger.ts';
import { ownerKey } from './child-source.ts';
import type { Tracked } from './controller.ts';
import { Dossier } from './dossier.ts';
import { Executor, kindOf, type ExecutorOptions, type Pass } from './executor.ts';
import { Interrupted } from './perform.ts';
import type { Plan } from './plan.ts';
import { Poller } from './poller.ts';
import type { Queue } from './queue.ts';
import { report } from './report.ts';

export interface ReconcilerOptions extends Omit<ExecutorOptions, 'expectations'> {
  readonly queue: Queue;
  readonly log: Logger;
  /** Called just before each request; it throws when this process may no longer write. */
  readonly guard: () => void;
  /** Ends the requests under way. */
  readonly signal: AbortSignal;
}

export type PassResult = 'success' | 'requeue_after' | 'error';

interface Known {
  readonly dossier: Dossier;
  /** Until then, changes are gathered into one pass. */
  quietUntil: number;
  /** Until then, a status that can wait does. */
  statusDueAt: number;
}

/**
 * A pass costs time in proportion to the owner's children, and so does the number of changes to them. Resting
 * between passes in the same proportion keeps the total linear: 50 ms at 1,000 children, unnoticeable at ten.
 */
const REST_MS_PER_CHILD = 0.05;
/** Every status is stored with the whole object and sent to all who watch it. */
const STATUS_GAP = { msPerChild: 0.5, longestMs: 2000 };

/** Turns one controller's cache changes into queued keys, and each key into a pass. */
export class Reconciler {
  readonly #options: ReconcilerOptions;
  readonly #expectations = new Expectations();
  readonly #executor: Executor;
  readonly #known = new Map<string, Known>();
  readonly #keyPrefix: string;

  constructor(options: ReconcilerOptions) {
    this.#options = options;
    this.#executor = new Executor({ ...options, expectations: this.#expectations });
    this.#keyPrefix = `${options.controller.owners.resource.kind}/`;
  }

  /** Queues every owner and follows the caches from here on. Returns a function that stops following. */
  start(): () => void {
    const { controller, cacheOf } = this.#options;
    const stops = [
      cacheOf(controller.owners).subscribe((change) => this.#ownerChanged(change)),
      ...controller.watches.map((source) =>
        cacheOf(source).subscribe((change) => this.#childChanged(source, change)),
      ),
    ];
    for (const object of cacheOf(controller.owners).values()) {
      this.#ownerChanged({ type: 'stored', object, previous: undefined });
    }
    return () => {
      for (const stop of stops) stop();
      for (const key of this.#known.keys()) this.#forget(key);
    };
  }

  /** Whether the caches show everything that we have written. */
  get isCaughtUp(): boolean {
    return (
      this.#expectations.size === 0 && ![...this.#known.values()].some(({ dossier }) => dossier.isInDoubt)
    );
  }

  /** One pass. It never rejects: a failure is logged and retried, and harms no other key. */
  async reconcile(key: string): Promise<PassResult> {
    try {
      return await this.#pass(key);
    } catch (error) {
      return this.#failed(key, [error]);
    }
  }

  async #pass(key: string): Promise<PassResult> {
    const { controller, client, clock, queue, guard, signal } = this.#options;
    const known = this.#known.get(key);
    const cached = this.#ownerAt(key);
    if (!known || !cached) {
      queue.forget(key);
      return 'success';
    }
    const { dossier } = known;
    const standing = this.#expectations.check(dossier.uid, clock.elapsed());
    const waitMs = (standing.met ? known.quietUntil : standing.expiresAt) - clock.elapsed();
    if (waitMs > 0) {
      queue.addAfter(key, waitMs);
      return 'requeue_after';
    }

    const request: RequestOptions = { lane: key, guard, signal };
    if (dossier.doubts.version !== undefined) await this.#resolveDoubts(cached, dossier, request);
    dossier.reopen(controller.lookups?.(cached) ?? []);
    while (!dossier.isCurrent) await dossier.read(client, request);

    // The reads took time. An owner that went meanwhile has queued its key again.
    const owner = this.#ownerAt(key);
    if (owner?.metadata.uid !== dossier.uid) return 'success';
    // So has one that changed, perhaps by a write that is in doubt.
    if ((dossier.doubts.version ?? owner.metadata.resourceVersion) !== owner.metadata.resourceVersion)
      return this.#retry(key);
    const { apiVersion, kind } = controller.owners.resource;
    const { namespace, name, uid } = owner.metadata;
    return this.#planAndExecute(key, known, {
      owner,
      subject: { apiVersion, kind, namespace, name, uid },
      dossier,
      request,
    });
  }

  /** What a record has taken in must not be concluded again, though its write was never answered. */
  async #resolveDoubts({ metadata }: Tracked, dossier: Dossier, request: RequestOptions): Promise<void> {
    const { client, controller, cacheOf } = this.#options;
    const live = await client.get(controller.owners.resource, metadata, request);
    if (live?.metadata.uid !== dossier.uid) return;
    cacheOf(controller.owners).absorb(live);
    dossier.doubts.resolve(live);
  }

  async #planAndExecute(key: string, known: Known, pass: Pass): Promise<PassResult> {
    const { controller, clock, queue } = this.#options;
    const observation = pass.dossier.observe();
    report(this.#options, pass.subject, observation.owed);
    const planned = controller.plan(pass.owner, observation.observed, clock.now());
    const plan = this.#paced(key, known, planned, observation.shown());
    const actions = plan.actions ?? [];
    pass.dossier.poller.keep(plan.polls);
    if (actions.length === 0)
      known.quietUntil = clock.elapsed() + Math.floor(observation.shown() * REST_MS_PER_CHILD);
    // Set first, so that a deadline is kept even while writes fail and back off.
    // The API server stores times that `Date.parse` cannot read, and a timer of NaN would fire at once, for ever.
    const untilWakeMs = (plan.wakeAt ?? NaN) - clock.now();
    if (Number.isFinite(untilWakeMs)) queue.addAfter(key, Math.max(0, untilWakeMs));

    // What a patch has recorded of the departed must not be concluded again, even if the status is then refused.
    if (!(await this.#executor.writeOwner(pass, plan, observation.settle))) return this.#retry(key);
    // The next plan lacks the departed and may differ, though this one wrote nothing that would bring it about.
    if (observation.settle()) queue.add(key);
    report(this.#options, pass.subject, pass.dossier.news(plan.standing));

    const { advanced, errors } = await this.#executor.act(pass, actions);
    // The owner may have gone while its children were being made.
    if (this.#known.get(key) !== known) this.#expectations.forget(pass.subject.uid);
    if (errors.length > 0) return this.#failed(key, errors);
    if (advanced) queue.add(key);
    if (plan.blocked || (actions.length > 0 && !advanced)) return this.#retry(key);
    // A status that was put off may be one that keeps failing.
    if (plan === planned) queue.forget(key);
    return plan.wakeAt === undefined ? 'success' : 'requeue_after';
  }

  /** Leaves out a status that can wait and follows close on the last, and comes back for it. */
  #paced(key: string, known: Known, plan: Plan, children: number): Plan {
    const { clock, queue } = this.#options;
    if (!plan.status) return plan;
    const waitMs = known.statusDueAt - clock.elapsed();
    if (plan.status.canWait && waitMs > 0) {
      queue.addAfter(key, waitMs);
      return { ...plan, status: undefined };
    }
    known.statusDueAt = clock.elapsed() + Math.min(children * STATUS_GAP.msPerChild, STATUS_GAP.longestMs);
    return plan;
  }

  #retry(key: string): PassResult {
    this.#options.queue.retry(key);
    return 'requeue_after';
  }

  #failed(key: string, errors: readonly unknown[]): PassResult {
    const { controller, queue, log, signal } = this.#options;
    const [err] = errors;
    if (signal.aborted || err instanceof Interrupted) return 'requeue_after';
    log.warn(
      { controller: controller.name, key, err, failures: errors.length },
      'A pass failed and will be retried',
    );
    queue.retry(key, Math.max(0, ...errors.map(retryAfterMs)));
    return 'error';
  }

  #ownerAt(key: string): Tracked | undefined {
    const [, namespace, name = ''] = key.split('/');
    return this.#options.cacheOf(this.#options.controller.owners).get(namespace || undefined, name);
  }

  #ownerChanged(change: Change<Tracked>): void {
    const { controller, queue, metrics } = this.#options;
    const { kind } = controller.owners.resource;
    if (change.type === 'listed')
      return this.#listed(kindOf(controller, controller.owners), change.startedAt);

    const { metadata } = change.object;
    const key = ownerKey(kind, metadata.namespace, metadata.name);
    if (change.type === 'removed') {
      this.#forget(key);
      for (const { counter, labels, by } of controller.onGone?.(change.object) ?? [])
        metrics.count(counter, labels, by);
    } else if (this.#known.get(key)?.dossier.uid !== metadata.uid) {
      this.#meet(key, metadata);
    } else if (isTerminating(change.object)) {
      this.#expectations.sawDeletion(metadata.uid, {
        kind: kindOf(controller, controller.owners),
        ...metadata,
      });
    }
    // Also after a removal, since starting a pass is what cancels the key's timer.
    queue.add(key);
  }

  #meet(key: string, owner: Tracked['metadata']): void {
    const { controller, client, clock, cacheOf, log } = this.#options;
    const poller = new Poller({
      client,
      clock,
      onReading: () => this.#wake(key, known),
      onError: (err, poll) => log.warn({ controller: controller.name, key, poll, err }, 'A poll failed'),
    });
    const known: Known = { dossier: new Dossier(owner, key, cacheOf, poller), quietUntil: 0, statusDueAt: 0 };
    this.#known.set(key, known);
  }

  #forget(key: string): void {
    const dossier = this.#known.get(key)?.dossier;
    if (!dossier) return;
    dossier.poller.keep([]);
    this.#expectations.forget(dossier.uid);
    this.#options.queue.forget(key);
    this.#known.delete(key);
  }

  #childChanged(source: Source<Tracked>, change: Change<Tracked>): void {
    // Controllers share their watches, and most kinds of owner are absent from most clusters.
    if (this.#known.size === 0) return;
    const kind = kindOf(this.#options.controller, source);
    if (change.type === 'listed') return this.#listed(kind, change.startedAt);

    const { object } = change;
    const child = { kind, name: object.metadata.name, uid: object.metadata.uid };
    const keys = new Set(source.indexKeys?.(object));
    if (change.type === 'stored' && change.previous)
      source.indexKeys?.(change.previous).forEach((key) => keys.add(key));

    for (const key of keys) {
      const known = key.startsWith(this.#keyPrefix) ? this.#known.get(key) : undefined;
      if (!known) continue;
      const { dossier } = known;
      const isGoing = change.type === 'removed' || isTerminating(object);
      const wasAwaited = isGoing && this.#expectations.sawDeletion(dossier.uid, child);
      if (change.type === 'stored') this.#expectations.sawChild(dossier.uid, child);
      else if (!wasAwaited) dossier.dropped(source, object);
      this.#wake(key, known);
    }
  }

  #listed(kind: string, startedAt: number): void {
    const owners = new Set(this.#expectations.sawList(kind, startedAt));
    if (owners.size === 0) return;
    for (const [key, known] of this.#known) if (owners.has(known.dossier.uid)) this.#wake(key, known);
  }

  #wake(key: string, { dossier, quietUntil }: Known): void {
    const { clock, queue } = this.#options;
    const now = clock.elapsed();
    // The event that meets the last expectation queues the key.
    if (!this.#expectations.check(dossier.uid, now).met) return;
    if (quietUntil > now) queue.addAfter(key, quietUntil - now);
    else queue.add(key);
  }
}

function retryAfterMs(error: unknown): number {
  return error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
}
