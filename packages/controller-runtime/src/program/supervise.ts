import { setMaxListeners } from 'node:events';
import { sleep } from '../clock.ts';
import type { Leadership } from '../election/run-elected.ts';
import type { Controller } from '../reconcile/controller.ts';
import type { Caches } from './caches.ts';
import { lead, type LeadOptions } from './lead.ts';

export interface SuperviseOptions extends Omit<LeadOptions, 'pause' | 'unmetBefore'> {
  readonly caches: Caches;
}

const START_RETRY_MS = 5000;

export type Ending = 'never-started' | 'caught-up' | 'behind';

/**
 * Runs one controller's workers whenever its own caches allow, until the leadership ends. Resolves to `behind` if it
 * has written more than the caches then show.
 *
 * The workers stop when the owners' CRD is removed, and when etcd is restored. New workers then remember nothing of the old
 * ones, whose expectations, deleted children and last statuses would describe changes that the cluster no longer has.
 * Only with caches that could not be listed again do they still wait for the old ones' writes.
 */
export async function supervise(
  controller: Controller,
  leadership: Leadership,
  options: SuperviseOptions,
): Promise<Ending> {
  const { caches, metrics, log } = options;
  const { name, leaderGauge } = controller;
  const setRunning = (isRunning: boolean): void => {
    metrics.running(name, isRunning);
    if (leaderGauge) metrics.set(leaderGauge, Number(isRunning));
  };
  const canStart = (): boolean => caches.availability(controller).canStart;
  let ending: Ending = 'never-started';

  while (!leadership.signal.aborted) {
    if (!canStart()) {
      await caches.until(canStart, leadership.signal);
      continue;
    }
    if (controller.whyNotStart) {
      await untilAllowedToStart(controller, options, leadership.signal);
      if (leadership.signal.aborted || !canStart()) continue;
    }
    const stop = new AbortController();
    const signal = AbortSignal.any([leadership.signal, stop.signal]);
    setMaxListeners(0, signal);
    const unsubscribe = caches.subscribe((change) => {
      if (signal.aborted || (change !== 'rewound' && caches.availability(controller).isInstalled)) return;
      const why = change === 'rewound' ? 'the caches are listed afresh' : 'the CRD is installed again';
      log.info({ controller: name }, `Stopping workers until ${why}`);
      stop.abort();
    });
    log.info({ controller: name }, 'Caches are synced; starting workers');
    setRunning(true);
    const pause = (): Promise<void> | undefined =>
      caches.isMixed(controller) ? caches.until(() => !caches.isMixed(controller), signal) : undefined;
    try {
      ending = (await lead(
        controller,
        { ...leadership, signal },
        { ...options, pause, unmetBefore: caches.unmetExpectations(controller) },
      ))
        ? 'caught-up'
        : 'behind';
    } finally {
      unsubscribe();
      setRunning(false);
    }
  }
  return ending;
}

/** Resolves once the controller's `whyNotStart` gives no reason, or on abort. */
async function untilAllowedToStart(
  controller: Controller,
  { client, clock, log }: SuperviseOptions,
  signal: AbortSignal,
): Promise<void> {
  let reported: string | undefined;
  while (!signal.aborted) {
    const reason = await controller
      .whyNotStart?.(client, { signal, now: clock.now() })
      .catch((error: Error) => `Cannot tell whether the workers may start: ${error.message}`);
    if (reason === undefined || signal.aborted) return;
    if (reason !== reported) log.error({ controller: controller.name }, reason);
    reported = reason;
    await sleep(clock, START_RETRY_MS, signal);
  }
}
