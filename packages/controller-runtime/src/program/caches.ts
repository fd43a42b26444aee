import type { KubeClient, Resource } from '@muster/kube-client';
import { Informer } from '../cache/informer.ts';
import { type Cache, type CachedObject, type Source, sourceName } from '../cache/source.ts';
import { untilServed } from '../cache/until-served.ts';
import type { Clock } from '../clock.ts';
import type { Handover } from '../election/handover.ts';
import type { Logger } from '../logger.ts';
import type { Controller } from '../reconcile/controller.ts';
import { type Availability, availabilityOf } from './availability.ts';

export interface CachesOptions {
  readonly client: KubeClient;
  readonly namespace?: string | undefined;
  readonly clock: Clock;
  readonly log: Logger;
  /** The resources that the cluster did not serve at the start. */
  readonly missing: ReadonlySet<Resource>;
}

/** `rewound` means that etcd has been restored. It is delivered before any cache shows the restored objects. */
export type CachesChange = 'availability' | 'rewound';

/** Twice the longest pause between an informer's retries. */
const MAX_MIXED_MS = 30_000;

/** All but the on-demand sources. Those start after the reconciles do, so nothing may wait for them. */
const required = (sources: readonly Source<CachedObject>[]): Source<CachedObject>[] =>
  sources.filter(({ onDemand }) => !onDemand);
const sourcesOf = ({ owners, watches }: Controller): Source<CachedObject>[] => [owners, ...watches];

/** One informer for each source, however many controllers read it. */
export class Caches {
  readonly #controllers: readonly Controller[];
  readonly #informers = new Map<Source<CachedObject>, Informer<CachedObject>>();
  readonly #listeners = new Set<(change: CachesChange) => void>();
  readonly #clock: Clock;
  /** See `isMixed`. Each has a function that cancels its timer. */
  readonly #mixed = new Map<Controller, () => void>();
  readonly #unmet = new Map<Controller, Map<string, number>>();

  constructor(controllers: readonly Controller[], { missing, ...options }: CachesOptions) {
    this.#controllers = controllers;
    this.#clock = options.clock;
    for (const source of new Set(controllers.flatMap(sourcesOf))) {
      const informer = new Informer({
        ...options,
        source,
        retryForbidden: true,
        isServed: !missing.has(source.resource),
        untilServed: (signal) => untilServed(source.resource, { ...options, signal }),
        onRewound: () => this.#rewind(),
        onResumed: () => this.#notify('availability'),
      });
      informer.subscribeToWatchState(() => this.#notify('availability'));
      informer.subscribe(({ type }) => type === 'listed' && this.#listed(source));
      this.#informers.set(source, informer);
    }
  }

  // The informer was made from this source, so its objects are of that type.
  readonly of = <T extends CachedObject>(source: Source<T>): Cache<T> =>
    this.#informerOf(source) as Cache<CachedObject> as Cache<T>;

  /** Resolves on abort. A controller's other watches start only once the cluster serves its owners. */
  async run(signal: AbortSignal): Promise<void> {
    const runs = new Map<Source<CachedObject>, Promise<void>>();
    const run = (source: Source<CachedObject>): Promise<void> => {
      const running = runs.get(source) ?? this.#informerOf(source).run(signal);
      runs.set(source, running);
      return running;
    };
    const runWatches = async (controller: Controller): Promise<void> => {
      await this.until(() => this.availability(controller).isInstalled, signal);
      await Promise.all(controller.watches.map(run));
    };
    // An auxiliary controller's owners may be on demand. It needs them as soon as there is a controller to assist.
    const demandOwners = async (): Promise<void> => {
      await this.until(() => this.availabilities().some(({ canStart }) => canStart), signal);
      for (const { owners } of this.#controllers) this.#informerOf(owners).watchState();
    };
    await Promise.all([
      demandOwners(),
      ...this.#controllers.flatMap((each) => [run(each.owners), runWatches(each)]),
    ]);
    for (const cancelTimer of this.#mixed.values()) cancelTimer();
  }

  availability({ owners, watches }: Controller): Availability {
    const informers = required(watches).map((source) => this.#informerOf(source));
    return availabilityOf(this.#informerOf(owners), informers);
  }

  /** That of each controller that is not auxiliary. */
  availabilities(): Availability[] {
    return this.#controllers.filter(({ auxiliary }) => !auxiliary).map((each) => this.availability(each));
  }

  /**
   * Whether one of a controller's sources has listed again while another is still in doubt. If etcd was restored, a
   * reconcile would then compare restored objects with others from the lost future, and create or delete children for that.
   * This ends after `MAX_MIXED_MS` all the same, because owners still have deadlines while a list keeps failing.
   */
  isMixed(controller: Controller): boolean {
    return this.#mixed.has(controller);
  }

  /** The owners whose writes these caches had not shown when a controller's workers last stopped. Its reconcilers keep this. */
  unmetExpectations(controller: Controller): Map<string, number> {
    const unmet = this.#unmet.get(controller) ?? new Map<string, number>();
    this.#unmet.set(controller, unmet);
    return unmet;
  }

  /** Returns a function that unsubscribes. */
  subscribe(listener: (change: CachesChange) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once a condition on availability holds, or on abort. */
  until(condition: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!signal.aborted && !condition()) return;
        unsubscribe();
        signal.removeEventListener('abort', check);
        resolve();
      };
      const unsubscribe = this.subscribe(check);
      signal.addEventListener('abort', check);
      check();
    });
  }

  /**
   * How far each cache has read. The next leader lists whatever is left out: the caches of `behind`, controllers that
   * have written more than their caches show, and any cache that never caught up with the leader before us.
   */
  handover(behind: readonly Controller[]): Handover {
    const sources = required([...this.#informers.keys()]);
    const notCaughtUp = sources.filter((source) => !this.#informerOf(source).isCaughtUp);
    const leftOut = new Set([...notCaughtUp, ...behind.flatMap(sourcesOf)].map(sourceName));
    const versions = sources.map((source) => [sourceName(source), this.#informerOf(source).reached] as const);
    return Object.fromEntries(versions.filter(([name]) => !leftOut.has(name)));
  }

  /**
   * Lists again each cache that may know less than the last leader knew. With an older cache, the new leader could count
   * a failure a second time, or overlook a pod that the last leader created. `canStart` waits for these lists.
   */
  catchUp(handover: Handover = {}): void {
    for (const source of required([...this.#informers.keys()]))
      void this.#informerOf(source).catchUp(handover[sourceName(source)]);
  }

  #listed(source: Source<CachedObject>): void {
    for (const controller of this.#controllers) {
      const isInDoubt = sourcesOf(controller).includes(source) && this.#hasSourceInDoubt(controller);
      if (!isInDoubt || this.#mixed.has(controller)) continue;
      const giveUp = (): void => {
        this.#mixed.delete(controller);
        this.#notify('availability');
      };
      this.#mixed.set(controller, this.#clock.after(MAX_MIXED_MS, giveUp));
    }
    this.#notify('availability');
  }

  #hasSourceInDoubt(controller: Controller): boolean {
    return required(sourcesOf(controller)).some((source) => this.#informerOf(source).isInDoubt);
  }

  /** A restore affects every resource, though the list of one that has only lost new objects does not show it. */
  #rewind(): void {
    for (const informer of this.#informers.values()) informer.rewind();
    this.#notify('rewound');
  }

  #informerOf(source: Source<CachedObject>): Informer<CachedObject> {
    const informer = this.#informers.get(source);
    if (informer) return informer;
    throw new Error(`a controller reads ${source.resource.plural}, which must then be among its watches`);
  }

  #notify(change: CachesChange): void {
    for (const [controller, cancelTimer] of this.#mixed) {
      if (this.#hasSourceInDoubt(controller)) continue;
      cancelTimer();
      this.#mixed.delete(controller);
    }
    for (const listener of this.#listeners) listener(change);
  }
}
