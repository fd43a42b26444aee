import { type Cache, type Cached, Informer, type Source } from '@muster/controller-runtime';
import { readRuntime, type TrainJobWithRuntime } from '@muster/diagnosis';
import {
  type KubeObject,
  type ListOptions,
  Pods,
  type Resource,
  type Selection,
  type Stored,
} from '@muster/kube-client';
import type { Context } from '../context.ts';
import { type Replica, replicaOf } from './replica.ts';
import { trainJobOf, trainJobWorkload, type Workload, workloadOf } from './workload.ts';

const TICK_MS = 1000;
/** Changes within this time are reported as one update, since a thousand pods may start together. */
export const DEBOUNCE_MS = 100;

interface InformOptions extends Selection, Pick<ListOptions, 'pageSize' | 'trim'> {
  /** The command goes on without it, so a refusal is retried, and the caller reports failures. */
  readonly isOptional?: boolean;
}

/** A set of informer caches, which resume dropped watches, and a way to wait until one of them changes. */
export class Watches {
  readonly #context: Context;
  #unsynced = 0;
  #failure: { readonly error: unknown } | undefined;
  #hasChanges = true;
  #hasUpdated = false;
  #wake: (() => void) | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Whether every cache has its first list. Until then, an object that is missing from a cache may still exist. */
  get isSynced(): boolean {
    return this.#unsynced === 0;
  }

  objects(resource: Resource, selection: Selection): Cache<Stored<KubeObject>> {
    return this.#watch({ resource, trim: (object) => object }, selection);
  }

  replicas(selection: Selection): Cache<Replica> {
    return this.#watch({ resource: Pods, trim: replicaOf, indexKeys: ({ owner }) => [owner] }, selection);
  }

  /**
   * Returns a function that gives the workload's latest state, or `undefined` once it is deleted or another object
   * has its name.
   */
  workload<T extends Workload>(first: T): () => T | undefined {
    const { name, namespace, uid } = first.object.metadata;
    const cache = this.objects(first.kind, { namespace, fieldSelector: `metadata.name=${name}` });
    const trainJob = trainJobOf(first);
    const build = trainJob
      ? this.#keepingRuntime(trainJob)
      : (object: Stored<KubeObject>) => workloadOf(first.kind, object);
    return () => {
      if (!this.isSynced) return first;
      const object = cache.get(namespace, name);
      return object?.metadata.uid === uid ? (build(object) as T) : undefined;
    };
  }

  /** A job keeps the runtime that it has. One that was missing is looked for again each time that the job changes. */
  #keepingRuntime(first: TrainJobWithRuntime): (object: Stored<KubeObject>) => Workload {
    let known = first;
    let askedAt = first.object.metadata.resourceVersion;
    return (object) => {
      if (known.isRuntimeMissing && askedAt !== object.metadata.resourceVersion) {
        askedAt = object.metadata.resourceVersion;
        readRuntime(this.#context.client, object).then(
          (found) => {
            if (found.runtime) known = found;
            this.notify();
          },
          (error: unknown) => this.fail(error),
        );
      }
      return trainJobWorkload({ ...known, object });
    };
  }

  /**
   * Resolves at once the first time, and after that when a cache changes or a second has gone by. False once the
   * command is over.
   */
  async nextUpdate(): Promise<boolean> {
    if (!this.#hasChanges) await this.#sleep(TICK_MS, true);
    if (this.#hasUpdated) await this.#sleep(DEBOUNCE_MS, false);
    if (this.#failure) throw this.#failure.error;
    this.#hasUpdated = true;
    this.#hasChanges = false;
    return !this.#context.signal.aborted;
  }

  /** Makes `nextUpdate` resolve without waiting for a change or a tick. */
  notify(): void {
    this.#hasChanges = true;
    this.#wake?.();
  }

  /** Makes `nextUpdate` throw this error. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.notify();
  }

  #sleep(ms: number, wakesOnChange: boolean): Promise<void> {
    return new Promise((resolve) => {
      const cancel = this.#context.clock.after(ms, resolve);
      this.#wake = wakesOnChange ? () => (cancel(), resolve()) : undefined;
    });
  }

  /** Starts an informer whose changes wake `nextUpdate`. Unlike the other caches, `isSynced` does not wait for it. */
  inform<Kept extends Cached>(
    source: Source<Kept>,
    { namespace, labelSelector, fieldSelector, isOptional, ...listOptions }: InformOptions,
  ): Informer<Kept> {
    const { client, clock, output, signal } = this.#context;
    const selectors = { labelSelector, fieldSelector };
    const ignore = (): void => undefined;
    const warn = isOptional ? ignore : (_: object, message: string): void => output.warn(message);
    const informer = new Informer({
      client: {
        pages: (resource, options) => client.pages(resource, { ...options, ...selectors, ...listOptions }),
        watch: (resource, options) => client.watch(resource, { ...options, ...selectors }),
      },
      source,
      namespace,
      clock,
      log: { debug: ignore, info: ignore, warn, error: warn },
      retryForbidden: isOptional,
    });
    informer.subscribe(() => this.notify());
    informer.run(signal).catch((error: unknown) => this.fail(error));
    return informer;
  }

  #watch<Kept extends Cached>(source: Source<Kept>, selection: Selection): Cache<Kept> {
    const informer = this.inform(source, selection);
    this.#unsynced += 1;
    void informer.synced.then(() => {
      this.#unsynced -= 1;
      this.notify();
    });
    return informer;
  }
}
