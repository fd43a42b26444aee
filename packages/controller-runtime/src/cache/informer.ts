import { once } from 'node:events';
import {
  ApiError,
  ConfigError,
  hasStatus,
  type KubeClient,
  type KubeObject,
  type Stored,
} from '@muster/kube-client';
import { type Clock, sleep } from '../clock.ts';
import type { Logger } from '../logger.ts';
import { canResume } from './can-resume.ts';
import { isUnreachable, reasonFor, type RestartReason, type Verb } from './failure.ts';
import { ObjectCache } from './object-cache.ts';
import { qualifiedName } from './resource-name.ts';
import { isNewer } from './resource-version.ts';
import { type SourceFailure, SourceHealth } from './source-health.ts';
import type { Cache, Cached, Change, Source, WatchState } from './source.ts';

export interface InformerOptions<Kept extends Cached> {
  readonly client: Pick<KubeClient, 'pages' | 'watch'>;
  readonly source: Source<Kept>;
  /** All namespaces when left out or empty. Ignored for a cluster-scoped resource. */
  readonly namespace?: string | undefined;
  readonly clock: Clock;
  readonly log: Logger;
  readonly onRestart?: ((reason: RestartReason) => void) | undefined;
  /** Called on finding that etcd has been restored, before the cache changes. */
  readonly onRewound?: (() => void) | undefined;
  /** Called when a watch that ended early has been found fit to resume. */
  readonly onResumed?: (() => void) | undefined;
  /** Retry a first list or watch that is not allowed, and do not reject. The caller reports it, from `failure`. */
  readonly retryForbidden?: boolean | undefined;
  /** Waits for a missing CRD. Without this, the list is retried. */
  readonly untilServed?: ((signal: AbortSignal) => Promise<void>) | undefined;
  /** Set it to `false` if the CRD is known to be missing, to begin with `untilServed`. */
  readonly isServed?: boolean | undefined;
}

type State =
  | { readonly kind: 'list'; readonly pageSize: number }
  | { readonly kind: 'watch' }
  /** The watch ended before its time, so the API server may have been restarted on a restored etcd. */
  | { readonly kind: 'check' }
  | { readonly kind: 'not-served' };

/** How a list or a watch ended, and what comes next. */
interface Step {
  readonly next: State;
  readonly restart?: RestartReason;
  /** Back off first, and for no less than this. */
  readonly pauseMs?: number | undefined;
}

/** Small, because a page is in memory several times over while it is parsed, and a real pod is over 10 kB. */
const PAGE_SIZE = 200;
const LIST: State = { kind: 'list', pageSize: PAGE_SIZE };
const WATCH: State = { kind: 'watch' };
const CHECK: State = { kind: 'check' };
const NOT_SERVED: State = { kind: 'not-served' };
const MIN_WATCH_SECONDS = 300;
/** A watch that ends this close to its timeout was ended by the API server that opened it, which so has run all along. */
const ON_TIME_MS = 2000;
const FIRST_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 15_000;
const MAX_RETRY_AFTER_MS = 60_000;
/** A failing API server may accept a watch and close it at once, so only a watch that lasts this long resets the backoff. */
const STEADY_MS = 1000;
const MIN_VERIFY_GAP_MS = 20_000;

/** Keeps a cache of one source current: list, then watch from the list's version, and again as needed. */
export class Informer<Kept extends Cached = Cached> implements Cache<Kept> {
  /** Resolves once the first list is in. It never rejects: race it with `run`. */
  readonly synced: Promise<void>;
  readonly #options: InformerOptions<Kept>;
  readonly #namespace: string | undefined;
  readonly #fieldSelector: string | undefined;
  readonly #name: string;
  readonly #objects: ObjectCache<Kept>;
  readonly #health: SourceHealth;
  /** Aborted once a planner has read an `onDemand` source. */
  readonly #demanded = new AbortController();
  #markSynced: () => void = () => undefined;
  #state = LIST;
  /** Whether etcd has been restored since the last list. */
  #isRewound = false;
  #isInDoubt = false;
  #resourceVersion = '';
  #reached = '';
  /** Aborted to give up the list, watch or pause under way. */
  #current = new AbortController();
  #onRelisted: (() => void)[] = [];
  #failures = 0;
  #verifiedAt = -Infinity;

  constructor(options: InformerOptions<Kept>) {
    const { source, namespace, log } = options;
    this.#options = options;
    this.#namespace = (source.resource.namespaced && namespace) || undefined;
    this.#name = qualifiedName(source.resource);
    // Namespaces are cluster-scoped, but a program that keeps to one of them has no need of the others.
    this.#fieldSelector = namespace && this.#name === 'namespaces' ? `metadata.name=${namespace}` : undefined;
    this.#objects = new ObjectCache(source, log, options.clock);
    this.#health = new SourceHealth(source, this.#namespace, log);
    if (options.isServed === false) {
      this.#health.notServed();
      this.#state = NOT_SERVED;
    }
    this.synced = new Promise((resolve) => (this.#markSynced = resolve));
  }

  get(namespace: string | undefined, name: string): Kept | undefined {
    return this.#objects.get(namespace, name);
  }

  byIndex(key: string): Iterable<Kept> {
    return this.#objects.byIndex(key);
  }

  values(): Iterable<Kept> {
    return this.#objects.values();
  }

  subscribe(listener: (change: Change<Kept>) => void): () => void {
    return this.#objects.subscribe(listener);
  }

  absorb(object: Stored<KubeObject>): void {
    this.#objects.absorb(object);
    this.#reach(object.metadata.resourceVersion);
  }

  watchState(): WatchState {
    this.#demanded.abort();
    return this.#health.state;
  }

  subscribeToWatchState(listener: () => void): () => void {
    return this.#health.subscribe(listener);
  }

  /** Another cache of this source that has read up to this version knows all that this one does. */
  get reached(): string {
    return this.#reached;
  }

  /** Resolves once the cache has read up to `version`. If it has not yet, or none is given, it lists again. */
  async catchUp(version?: string): Promise<void> {
    // A list is due after an outage, in which etcd may have been restored. Our version would then be from the future.
    const isComparable = this.#state === WATCH || this.#state === CHECK;
    if (isComparable && version !== undefined && !isNewer(version, this.#resourceVersion)) return;
    await new Promise<void>((resolve) => {
      this.#onRelisted.push(resolve);
      this.#listAgain();
    });
  }

  /** Whether the first list is in, and so is any that `catchUp` or a restore of etcd has called for. */
  get isCaughtUp(): boolean {
    return this.#health.hasListed && this.#onRelisted.length === 0 && !this.#isRewound;
  }

  /**
   * Whether the watch has ended early, and the API server has not yet answered the request that would show a restore of
   * etcd. A refusal counts as an answer, because it may last for days.
   */
  get isInDoubt(): boolean {
    return this.#isInDoubt;
  }

  /** Says that etcd has been restored, which this source alone may not show. It lists again, and keeps nothing. */
  rewind(): void {
    if (this.#isRewound) return;
    this.#isRewound = true;
    this.#listAgain();
  }

  /**
   * A process that was frozen throughout a restore of etcd may open its watch from a version of the lost future. That
   * watch stays open and silent, so this asks whether etcd has reached the version, and lists again if not.
   */
  verify(): void {
    const now = this.#options.clock.elapsed();
    if (this.#state !== WATCH || now - this.#verifiedAt < MIN_VERIFY_GAP_MS) return;
    this.#verifiedAt = now;
    const { signal } = this.#current;
    const position = { namespace: this.#namespace, version: this.#resourceVersion, lastChange: undefined };
    canResume({ ...this.#options, ...position, signal }).then(
      (hasReached) => hasReached || signal.aborted || this.#listAgain(),
      // If the API server cannot be asked, the watch fails too, and that is reported.
      () => undefined,
    );
  }

  #listAgain(): void {
    // The wait for a missing CRD ends in a list anyway.
    if (this.#state === NOT_SERVED) return;
    this.#state = LIST;
    this.#current.abort();
  }

  #reach(version: string): void {
    if (isNewer(version, this.#reached)) this.#reached = version;
  }

  /** The current problem in one line, or `undefined` when all is well. */
  health(): string | undefined {
    return (
      this.#health.problem ??
      (this.#isRewound ? `${this.#name} not synced since etcd was restored` : undefined)
    );
  }

  /** Set while the list or the watch fails. */
  get failure(): SourceFailure | undefined {
    return this.#health.failure;
  }

  /**
   * Resolves on abort. Rejects with `ConfigError` if the first list or the first watch is not allowed. For an `onDemand`
   * source it sends nothing until `watchState` is called, and retries every failure.
   */
  async run(stop: AbortSignal): Promise<void> {
    // Many informers share `stop`, and Node warns of a leak above ten listeners. So each listens on a signal of its own.
    const stopped = AbortSignal.any([stop]);
    if (this.#options.source.onDemand) {
      const wanted = AbortSignal.any([stopped, this.#demanded.signal]);
      if (!wanted.aborted) await once(wanted, 'abort');
    }
    const interrupt = (): void => this.#current.abort();
    stopped.addEventListener('abort', interrupt);
    try {
      while (!stopped.aborted) await this.#follow((this.#current = new AbortController()).signal);
    } finally {
      stopped.removeEventListener('abort', interrupt);
    }
  }

  async #follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const { kind } = this.#state;
      const step = await this.#step(this.#state, signal);
      if (signal.aborted) return;
      this.#state = step.next;
      if (step.restart) {
        this.#options.log.debug({ resource: this.#name, reason: step.restart }, `${kind} ended`);
        this.#options.onRestart?.(step.restart);
      }
      if (step.pauseMs !== undefined) await this.#backOff(step.pauseMs, signal);
    }
  }

  async #step(state: State, signal: AbortSignal): Promise<Step> {
    switch (state.kind) {
      case 'list':
        return this.#list(state, signal);
      case 'watch':
        return this.#watch(signal);
      case 'check':
        return this.#check(signal);
      case 'not-served':
        await this.#options.untilServed?.(signal);
        return { next: LIST };
    }
  }

  async #list(state: State & { kind: 'list' }, signal: AbortSignal): Promise<Step> {
    const { client, source, clock } = this.#options;
    const { pageSize } = state;
    const startedAt = clock.elapsed();
    try {
      const selection = {
        namespace: this.#namespace,
        labelSelector: source.labelSelector,
        fieldSelector: this.#fieldSelector,
      };
      // A lane of its own, so that a relist does not queue behind writes.
      const lane = `list ${this.#name}`;
      const pages = client.pages(source.resource, { ...selection, pageSize, lane, signal });
      const rewound = this.#isRewound;
      const snapshot = await (rewound
        ? this.#objects.readAfresh(pages)
        : this.#objects.read(pages, this.#resourceVersion));
      // A `catchUp` aborts the signal. This list began before that call, so it may be too old to satisfy it.
      signal.throwIfAborted();
      if (snapshot === 'rewound') return this.#foundRewound();
      this.#resourceVersion = this.#reached = snapshot.resourceVersion;
      this.#isRewound = this.#isInDoubt = false;
      for (const resolve of this.#onRelisted.splice(0)) resolve();
      this.#objects.swap(snapshot, startedAt, rewound);
      this.#health.listSucceeded();
      this.#markSynced();
      return { next: WATCH };
    } catch (error) {
      if (signal.aborted) return { next: state };
      const restart = reasonFor(error);
      const pauseMs = retryAfter(error);
      // The continue token expired, so the list was too slow: take fewer, larger pages.
      if (restart === 'expired' && pageSize < PAGE_SIZE * 64)
        return { next: { ...state, pageSize: pageSize * 4 }, restart, pauseMs };
      this.#failed('list', error);
      return { next: hasStatus(error, 404) ? NOT_SERVED : state, restart, pauseMs };
    }
  }

  #foundRewound(): Step {
    const { log, onRewound } = this.#options;
    log.warn(
      { resource: this.#name },
      'The cluster has gone back to an earlier state, as it does when etcd is restored; listing afresh',
    );
    this.#isRewound = true;
    onRewound?.();
    return { next: LIST, pauseMs: 0 };
  }

  async #check(signal: AbortSignal): Promise<Step> {
    try {
      const mayResume = await canResume({
        ...this.#options,
        namespace: this.#namespace,
        version: this.#resourceVersion,
        lastChange: this.#objects.lastChange(),
        signal,
      });
      if (!mayResume) return { next: LIST };
      this.#isInDoubt = false;
      this.#options.onResumed?.();
      return { next: WATCH };
    } catch (error) {
      return signal.aborted ? { next: CHECK } : this.#afterBrokenWatch(error, false);
    }
  }

  async #watch(signal: AbortSignal): Promise<Step> {
    const { client, source, clock } = this.#options;
    // Jittered, so that watches which began together do not reconnect together.
    const timeoutSeconds = Math.floor(MIN_WATCH_SECONDS * (1 + Math.random()));
    let dueAt = -Infinity;
    let steady = false;
    let delivered = false;
    let cancelTimer: (() => void) | undefined;
    const onOpen = (): void => {
      dueAt = clock.elapsed() + timeoutSeconds * 1000;
      this.#health.watchOpened();
      cancelTimer = clock.after(STEADY_MS, () => {
        steady = true;
        this.#failures = 0;
        this.#health.recovered();
      });
    };
    try {
      const events = client.watch(source.resource, {
        namespace: this.#namespace,
        labelSelector: source.labelSelector,
        fieldSelector: this.#fieldSelector,
        resourceVersion: this.#resourceVersion,
        timeoutSeconds,
        signal,
        onOpen,
      });
      for await (const event of events) {
        delivered = true;
        this.#health.recovered();
        const { resourceVersion } = event.type === 'BOOKMARK' ? event : event.object.metadata;
        // An event that is sent again would bring back an object that has gone since.
        if (isNewer(this.#resourceVersion, resourceVersion)) continue;
        this.#resourceVersion = resourceVersion;
        if (event.type === 'BOOKMARK') continue;
        this.#reach(resourceVersion);
        if (event.type === 'DELETED') this.#objects.remove(event.object);
        else this.#objects.put(event.object);
      }
      // One early close is ordinary, as when an API server shuts down.
      const isOnTime = Math.abs(clock.elapsed() - dueAt) < ON_TIME_MS;
      this.#isInDoubt = !isOnTime;
      if (!steady && !delivered && this.#failures > 0) {
        this.#failed('watch', `watch ${this.#name}: the server keeps closing it at once`);
      }
      return { next: isOnTime ? WATCH : CHECK, restart: 'closed', pauseMs: steady ? undefined : 0 };
    } catch (error) {
      return signal.aborted ? { next: WATCH } : this.#afterBrokenWatch(error, steady || delivered);
    } finally {
      cancelTimer?.();
    }
  }

  #afterBrokenWatch(error: unknown, worked: boolean): Step {
    const restart = reasonFor(error);
    const pauseMs = retryAfter(error);
    this.#isInDoubt = true;
    if (restart !== 'error') return { next: LIST, restart, pauseMs };
    // Working watches are cut all the time, so that alone is no outage. If the next try fails too, it is reported then.
    if (!worked) this.#failed('watch', error);
    // Resuming would meet the same garbled event again, and a CRD that is installed again has unrelated versions.
    const cannotResume =
      hasStatus(error, 404) || (error as { code?: unknown } | undefined)?.code === 'EBADMSG';
    // Only a whole list shows every kind of restore. It adds little, since a restarted API server refuses most old versions.
    const mayBeRestored = !worked && isUnreachable(error);
    return { next: cannotResume || mayBeRestored ? LIST : CHECK, restart, pauseMs };
  }

  #failed(verb: Verb, error: unknown): void {
    if (error instanceof ApiError && !isUnreachable(error) && error.status !== 429) this.#isInDoubt = false;
    const { cause, problem } = this.#health.failed(verb, error);
    if (cause === 'never-allowed' && !this.#options.retryForbidden)
      throw new ConfigError(problem, { cause: error });
  }

  #backOff(atLeastMs: number, signal: AbortSignal): Promise<void> {
    const ceiling = Math.min(FIRST_BACKOFF_MS * 2 ** this.#failures++, MAX_BACKOFF_MS);
    return sleep(this.#options.clock, Math.max(atLeastMs, (ceiling * (1 + Math.random())) / 2), signal);
  }
}

function retryAfter(error: unknown): number {
  return Math.min((error instanceof ApiError && error.retryAfterMs) || 0, MAX_RETRY_AFTER_MS);
}
