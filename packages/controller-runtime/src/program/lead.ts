import { setMaxListeners } from 'node:events';
import type { KubeClient } from '@muster/kube-client';
import type { CacheOf } from '../cache/source.ts';
import type { Clock } from '../clock.ts';
import type { Leadership } from '../election/run-elected.ts';
import { EventRecorder } from '../events/event-recorder.ts';
import type { Logger } from '../logger.ts';
import type { Metrics } from '../metrics/metrics.ts';
import type { Controller } from '../reconcile/controller.ts';
import { namespaceOfKey } from '../reconcile/owner-key.ts';
import { Interrupted } from '../reconcile/perform.ts';
import { Reconciler } from '../reconcile/reconciler.ts';
import { WorkQueue } from '../reconcile/work-queue.ts';
import type { Watchdog } from '../serving/watchdog.ts';

export interface LeadOptions {
  readonly client: KubeClient;
  readonly cacheOf: CacheOf;
  readonly metrics: Metrics;
  readonly watchdog: Watchdog;
  /** What a reconcile has to wait for before it begins, if anything. */
  readonly pause: () => Promise<void> | undefined;
  /** A strict limit on the reconciles at once. Without it there are 16, and spare ones while those are slow. */
  readonly workers?: number | undefined;
  /** See `ReconcilerOptions`. */
  readonly unmetBefore: Map<string, number>;
  readonly instance?: string | undefined;
  readonly clock: Clock;
  readonly log: Logger;
}

const DEFAULT_WORKERS = 16;
/** How long the requests under way may take once the leadership has ended. */
const GRACE_MS = 5000;
/** A long reconcile keeps sending requests, and each has a timeout. This also leaves room for a wait under a rate limit. */
const STUCK_MS = 20 * 60_000;

/** Runs one controller's workers until the leadership ends. Resolves to whether the caches then show all that it wrote. */
export async function lead(
  controller: Controller,
  leadership: Leadership,
  options: LeadOptions,
): Promise<boolean> {
  const { client, metrics, workers = DEFAULT_WORKERS, instance, clock, log } = options;
  const { name } = controller;
  const queue = new WorkQueue({
    clock,
    observer: metrics.queue(name),
    namespaceOf: namespaceOfKey,
    hasSpareWorkers: options.workers === undefined,
  });
  const recorder = new EventRecorder({
    client,
    component: name,
    instance,
    clock,
    log,
    guard: leadership.assertLeading,
    isBusy: (namespace = '') => queue.hasBacklogIn(namespace),
  });
  const reconciles = metrics.reconciles(name, workers);

  // When the leadership ends, no new request is sent. One that was already sent is awaited, so that it does not take
  // effect after the next leader has read the cluster.
  const requests = new AbortController();
  setMaxListeners(0, requests.signal);
  const guard = (): void => {
    try {
      leadership.signal.throwIfAborted();
      leadership.assertLeading();
    } catch (cause) {
      throw new Interrupted('this process no longer writes', { cause });
    }
  };
  let cancelGrace = (): void => undefined;
  const startGrace = (): void => void (cancelGrace = clock.after(GRACE_MS, () => requests.abort()));
  leadership.signal.addEventListener('abort', startGrace, { once: true });

  const reconciler = new Reconciler({
    ...options,
    controller,
    queue,
    recorder,
    guard,
    signal: requests.signal,
  });
  const stopFollowing = reconciler.start();
  const owners = options.cacheOf(controller.owners);
  const stopGauges = (controller.gauges ?? []).map((gauge) =>
    metrics.sum(gauge, () =>
      [...owners.values()].flatMap((owner) => gauge.measure(owner, clock.now()) ?? []),
    ),
  );
  const work = async (key: string): Promise<void> => {
    const paused = options.pause();
    if (paused) await paused;
    const startedAt = clock.elapsed();
    reconciles.started();
    const watched = options.watchdog.watch(`${name} has made no progress in reconciling ${key}`, STUCK_MS);
    const result = await reconciler.reconcile(key, watched.progressed);
    watched.done();
    reconciles.finished(result, (clock.elapsed() - startedAt) / 1000);
  };

  try {
    await queue.run(workers, work, leadership.signal);
    await recorder.flush();
    return reconciler.isCaughtUp;
  } finally {
    leadership.signal.removeEventListener('abort', startGrace);
    cancelGrace();
    stopFollowing();
    for (const stop of stopGauges) stop();
    recorder.stop();
  }
}
