import type { Informer } from '@muster/controller-runtime';
import type { ListSource, SharedLists } from '@muster/diagnosis';
import type { KubeObject, ListOptions, Stored } from '@muster/kube-client';
import type { Watches } from '../cluster/watches.ts';
import type { Context } from '../context.ts';
import { ListCache, type ListIndex, listName } from './list-cache.ts';

/** Shared lists that informers keep current. It knows which workload read what, and so whom a change concerns. */
export class WatchedLists {
  readonly #context: Context;
  readonly #watches: Watches;
  readonly #cache: ListCache;
  readonly #informers: Informer<Stored<KubeObject>>[] = [];
  /** The uids of the workloads that have read each key of each list, and the reverse. */
  readonly #readers = new Map<string, Set<string>>();
  readonly #reads = new Map<string, string[]>();
  #changed = new Set<string>();

  constructor(context: Context, watches: Watches, namespace: string | undefined) {
    this.#context = context;
    this.#watches = watches;
    this.#cache = new ListCache(context.client, namespace, (source, options) => this.#watch(source, options));
  }

  get informers(): readonly Informer<Stored<KubeObject>>[] {
    return this.#informers;
  }

  /** The lists for one diagnosis of this workload. What it reads replaces what the last one read. */
  readBy(uid: string): SharedLists {
    this.forget(uid);
    const reads: string[] = [];
    this.#reads.set(uid, reads);
    return {
      find: (source, key) => {
        const read = `${listName(source)} ${key}`;
        reads.push(read);
        this.#readers.set(read, (this.#readers.get(read) ?? new Set<string>()).add(uid));
        return this.#cache.find(source, key);
      },
    };
  }

  forget(uid: string): void {
    for (const read of this.#reads.get(uid) ?? []) {
      const readers = this.#readers.get(read);
      if (readers?.delete(uid) && readers.size === 0) this.#readers.delete(read);
    }
    this.#reads.delete(uid);
  }

  /** The uids of the workloads for which something has changed since the last call. */
  takeChanged(): ReadonlySet<string> {
    const changed = this.#changed;
    this.#changed = new Set();
    return changed;
  }

  /** Resolves once the first list is in or has failed. One that failed is retried, and is unreadable meanwhile. */
  async #watch(source: ListSource, options: ListOptions): Promise<ListIndex> {
    const { resource, what } = source;
    const name = listName(source);
    const informer = this.#watches.inform<Stored<KubeObject>>(
      { resource, trim: (object) => source.trim(object), indexKeys: (object) => [source.keyOf(object)] },
      { ...options, isOptional: true },
    );
    this.#informers.push(informer);
    await firstAnswer(informer, this.#context.signal);

    const touch = (object: Stored<KubeObject>): void => {
      for (const uid of this.#readers.get(`${name} ${source.keyOf(object)}`) ?? []) this.#changed.add(uid);
    };
    informer.subscribe((change) => {
      if (change.type !== 'listed') touch(change.object);
      if (change.type === 'stored' && change.previous) touch(change.previous);
    });
    informer.subscribeToWatchState(() => {
      for (const uid of this.#reads.keys()) this.#changed.add(uid);
      this.#watches.notify();
    });
    return (key) => {
      const { failure } = informer;
      // A list that cannot be watched goes out of date, and would then give a wrong cause.
      if (failure?.cause === 'never-allowed') return { what, why: 'forbidden' };
      return failure ? { what, why: failure.problem } : [...informer.byIndex(key)];
    };
  }
}

function firstAnswer(informer: Informer<Stored<KubeObject>>, stop: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const stopped = AbortSignal.any([stop]);
    const done = (): void => {
      unsubscribe();
      stopped.removeEventListener('abort', done);
      resolve();
    };
    const unsubscribe = informer.subscribeToWatchState(done);
    stopped.addEventListener('abort', done);
    if (stopped.aborted) done();
  });
}
