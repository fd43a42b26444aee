import type { KubeClient } from '@muster/kube-client';
import { Informer } from '../cache/informer.ts';
import { type Cache, type CachedObject, type Source, sourceName } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { Handover } from '../election/handover.ts';
import type { Logger } from '../logger.ts';
import type { Controller } from '../reconcile/controller.ts';

export interface CachesOptions {
  readonly client: KubeClient;
  readonly namespace?: string | undefined;
  readonly clock: Clock;
  readonly log: Logger;
}

/** One informer for each source, however many controllers read it. */
export class Caches {
  readonly #informers = new Map<Source<CachedObject>, Informer<CachedObject>>();

  constructor(controllers: readonly Controller[], options: CachesOptions) {
    for (const source of new Set(controllers.flatMap(({ owners, watches }) => [owners, ...watches]))) {
      this.#informers.set(source, new Informer({ ...options, source }));
    }
  }

  readonly of = <T extends CachedObject>(source: Source<T>): Cache<T> => {
    const informer = this.#informers.get(source);
    if (!informer)
      throw new Error(`a controller reads ${source.resource.plural}, which must then be among its watches`);
    // The informer was made from this source, so its objects are of that type.
    return informer as Cache<CachedObject> as Cache<T>;
  };

  /** All but the on-demand sources. Those start after the reconciles do, so nothing may wait for them. */
  get #required(): [Source<CachedObject>, Informer<CachedObject>][] {
    return [...this.#informers].filter(([source]) => !source.onDemand);
  }

  /** Rejects as soon as one source cannot be watched at all. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([...this.#informers.values()].map((informer) => informer.run(signal)));
  }

  async synced(): Promise<void> {
    await Promise.all(this.#required.map(([, informer]) => informer.synced));
  }

  handover(): Handover {
    return Object.fromEntries(this.#required.map(([source, { reached }]) => [sourceName(source), reached]));
  }

  /**
   * Waits until each cache knows all that the last leader knew. With an older cache, the new leader could count a
   * failure a second time, or overlook a pod that the last leader created.
   */
  async catchUp(handover: Handover = {}): Promise<void> {
    await Promise.all(this.#required.map(([source, each]) => each.catchUp(handover[sourceName(source)])));
  }

  /** The first problem, if there is one. */
  health(): string | undefined {
    return this.#required.map(([, informer]) => informer.health()).find((problem) => problem !== undefined);
  }
}
