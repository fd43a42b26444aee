import { setMaxListeners } from 'node:events';
import type { KubeClient } from '@muster/kube-client';
import type { Clock } from '../clock.ts';
import type { Term } from '../election/run-elected.ts';
import { EventRecorder } from '../events/event-recorder.ts';
import type { Logger } from '../logger.ts';
import type { Metrics } from '../metrics/metrics.ts';
import type { Controller } from '../reconcile/controller.ts';
import type { CacheOf } from '../reconcile/dossier.ts';
import { Interrupted } from '../reconcile/perform.ts';
import { Reconciler } from '../reconcile/reconciler.ts';
import { WorkQueue } from '../reconcile/work-queue.ts';

export interface LeadOptions {
  readonly client: KubeClient;
  readonly cacheOf: CacheOf;
  readonly metrics: Metrics;
  readonly workers: number;
  readonly instance?: string | undefined;
  readonly clock: Clock;
  readonly log: Logger;
}

/** How long the requests under way may take once the term is over. */
const GRACE_MS = 5000;

/** Runs one controller's passes until the term ends. Resolves to whether the caches then show all that it wrote. */
export async function lead(controller: Controller, term: Term, options: LeadOptions): Promise<boolean> {
  const { client, metrics, workers, instance, clock, log } = options;
  const { name } = controller;
  const queue = new WorkQueue({ clock, observer: metrics.queue(name) });
  const recorder = new EventRecorder({
    client,
    component: name,
    instance,
    clock,
    log,
    guard: term.assertLeading,
    isBusy: () => queue.hasBacklog,
  });
  const passes = metrics.passes(name, workers);

  // A request that was sent is awaited, so that the next leader sees its outcome. No new one is sent.
  const requests = new AbortController();
  setMaxListeners(0, requests.signal);
  const guard = (): void => {
    try {
      term.signal.throwIfAborted();
      term.assertLeading();
    } catch (cause) {
      throw new Interrupted('this process no longer writes', { cause });
    }
  };
  let cancelGrace = (): void => undefined;
  const startGrace = (): void => void (cancelGrace = clock.after(GRACE_MS, () => requests.abort()));
  term.signal.addEventListener('abort', startGrace, { once: true });

  const reconciler = new Reconciler({
    ...options,
    controller,
    queue,
    recorder,
    guard,
    signal: requests.signal,
  });
  const stopFollowing = reconciler.start();
  const work = async (key: string): Promise<void> => {
    const startedAt = clock.elapsed();
    passes.started();
    passes.finished(await reconciler.reconcile(key), (clock.elapsed() - startedAt) / 1000);
  };

  try {
    await queue.run(workers, work, term.signal);
    await recorder.flush();
    return reconciler.isCaughtUp;
  } finally {
    term.signal.removeEventListener('abort', startGrace);
    cancelGrace();
    stopFollowing();
    recorder.stop();
  }
}
