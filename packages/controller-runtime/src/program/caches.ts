import type { KubeClient } from '@muster/kube-client';
import { Informer } from '../cache/informer.ts';
import { type Cache, type Source, sourceName } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { Handover } from '../election/handover.ts';
import type { Logger } from '../logger.ts';
import type { Controller, Tracked } from '../reconcile/controller.ts';

export interface CachesOptions {
  readonly client: KubeClient;
  readonly namespace?: string | undefined;
  readonly clock: Clock;
  readonly log: Logger;
}

/** One informer for each source, however many controllers read it. */
export class Caches {
  readonly #informers = new Map<Source<Tracked>, Informer<Tracked>>();

  constructor(controllers: readonly Controller[], options: CachesOptions) {
    for (const source of new Set(controllers.flatMap(({ owners, watches }) => [owners, ...watches]))) {
      this.#informers.set(source, new Informer({ ...options, source }));
    }
  }

  readonly of = <T extends Tracked>(source: Source<T>): Cache<T> => {
    const informer = this.#informers.get(source);
    if (!informer)
      throw new Error(`a controller reads ${source.resource.plural}, which must then be among its watches`);
    // It was made from this very source.
    return informer as Cache<Tracked> as Cache<T>;
  };

  /** Rejects as soon as one source cannot be watched at all. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([...this.#informers.values()].map((informer) => informer.run(signal)));
  }

  async synced(): Promise<void> {
    await Promise.all([...this.#informers.values()].map((informer) => informer.synced));
  }

  handover(): Handover {
    return Object.fromEntries(
      [...this.#informers].map(([source, { reached }]) => [sourceName(source), reached]),
    );
  }

  /** A cache that lags behind the last leader's records would have us count a failure twice, or overlook a pod. */
  async catchUp(handover: Handover = {}): Promise<void> {
    await Promise.all(
      [...this.#informers].map(([source, each]) => each.catchUp(handover[sourceName(source)])),
    );
  }

  /** The first problem, if there is one. */
  health(): string | undefined {
    return [...this.#informers.values()]
      .map((informer) => informer.health())
      .find((problem) => problem !== undefined);
  }
}
