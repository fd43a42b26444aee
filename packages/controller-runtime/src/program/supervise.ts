import { setMaxListeners } from 'node:events';
import type { Leadership } from '../election/run-elected.ts';
import type { Controller } from '../reconcile/controller.ts';
import type { Caches } from './caches.ts';
import { lead, type LeadOptions } from './lead.ts';
import { untilOnlyVersion } from './versions.ts';

export interface SuperviseOptions extends Omit<LeadOptions, 'pause' | 'unmetBefore'> {
  readonly caches: Caches;
}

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
  const { name, leaderGauge, conflictingVersions } = controller;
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
    if (conflictingVersions) {
      await untilOnlyVersion(controller, options, leadership.signal);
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
