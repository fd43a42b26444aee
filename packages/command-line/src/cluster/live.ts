import { type Cache, type Cached, Informer, type Source, systemClock } from '@muster/controller-runtime';
import { type KubeObject, Pods, type Resource, type Selection, type Stored } from '@muster/kube-client';
import type { Context } from '../context.ts';
import { type Replica, replicaOf } from './replica.ts';
import { type Workload, workloadOf } from './workload.ts';

const TICK_MS = 1000;
/** A thousand pods that start together are one change. */
const SETTLE_MS = 100;

/** Caches that outlive dropped watches, and a way to sleep until one of them changes. */
export class Live {
  readonly #context: Context;
  #unsynced = 0;
  #failure: { readonly error: unknown } | undefined;
  #isStale = true;
  #hasTurned = false;
  #wake: (() => void) | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Until then, an object that is missing from a cache may well exist. */
  get isSynced(): boolean {
    return this.#unsynced === 0;
  }

  objects(resource: Resource, selection: Selection): Cache<Stored<KubeObject>> {
    return this.#watch({ resource, trim: (object) => object }, selection);
  }

  replicas(selection: Selection): Cache<Replica> {
    return this.#watch({ resource: Pods, trim: replicaOf, indexKeys: ({ owner }) => [owner] }, selection);
  }

  /** Reads the workload as it is now. A successor under the same name is not it. */
  workload<T extends Workload>(first: T): () => T | undefined {
    const { name, namespace, uid } = first.object.metadata;
    const cache = this.objects(first.kind, { namespace, fieldSelector: `metadata.name=${name}` });
    return () => {
      if (!this.isSynced) return first;
      const object = cache.get(namespace, name);
      return object?.metadata.uid === uid ? (workloadOf(first.kind, object) as T) : undefined;
    };
  }

  /** Resolves at once the first time, then after a change or a second. False once the command is over. */
  async nextTurn(): Promise<boolean> {
    if (!this.#isStale) await this.#rest(TICK_MS, true);
    if (this.#hasTurned) await this.#rest(SETTLE_MS, false);
    if (this.#failure) throw this.#failure.error;
    this.#hasTurned = true;
    this.#isStale = false;
    return !this.#context.signal.aborted;
  }

  /** Brings the next turn forward. */
  poke(): void {
    this.#isStale = true;
    this.#wake?.();
  }

  /** Makes the next turn throw. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.poke();
  }

  #rest(ms: number, isLight: boolean): Promise<void> {
    return new Promise((resolve) => {
      const cancel = systemClock.after(ms, resolve);
      this.#wake = isLight ? () => (cancel(), resolve()) : undefined;
    });
  }

  #watch<Kept extends Cached>(source: Source<Kept>, { namespace, ...selectors }: Selection): Cache<Kept> {
    const { client, output, signal } = this.#context;
    const tell = (_: object, message: string): void => output.warn(message);
    const informer = new Informer({
      client: {
        pages: (resource, options) => client.pages(resource, { ...options, ...selectors }),
        watch: (resource, options) => client.watch(resource, { ...options, ...selectors }),
      },
      source,
      namespace,
      clock: systemClock,
      log: { debug: () => undefined, info: () => undefined, warn: tell, error: tell },
    });
    this.#unsynced += 1;
    informer.subscribe(() => this.poke());
    void informer.synced.then(() => {
      this.#unsynced -= 1;
      this.poke();
    });
    informer.run(signal).catch((error: unknown) => this.fail(error));
    return informer;
  }
}
