import { ConfigError } from '@muster/kube-client';
import type { Logger } from '../logger.ts';
import type { Metrics } from '../metrics/metrics.ts';
import type { Controller } from '../reconcile/controller.ts';
import { processProblem, neverAllowed } from './availability.ts';
import type { Caches } from './caches.ts';
import { forOtherVersions } from './versions.ts';

export interface MonitorOptions {
  readonly caches: Caches;
  readonly metrics: Metrics;
  readonly log: Logger;
  /** Called if the process has never been allowed to read what any of its controllers needs. */
  readonly onHopeless: (error: ConfigError) => void;
}

/** Reports what the controllers' caches allow: in readiness, in metrics, and in the log. */
export class Monitor {
  readonly #controllers: readonly Controller[];
  readonly #options: MonitorOptions;
  /** The controllers whose owners the cluster has served at some time since the start. */
  readonly #everInstalled = new Set<Controller>();
  readonly #loggedRefusals = new Set<string>();
  #hasSynced = false;

  constructor(controllers: readonly Controller[], options: MonitorOptions) {
    this.#controllers = controllers;
    this.#options = options;
    for (const { name, leaderGauge } of controllers) {
      options.metrics.running(name, false);
      if (leaderGauge) options.metrics.set(leaderGauge, 0);
    }
    options.caches.subscribe(() => this.#update());
    this.#update();
  }

  /**
   * A process is ready once every first list has succeeded or failed, and then for as long as one controller can read all
   * that it needs. If one kind in trouble made it unready, no rollout could finish until that kind was mended.
   */
  readiness(): string | undefined {
    const all = this.#options.caches.availabilities();
    const syncing = this.#hasSynced ? undefined : all.find(({ isSyncing }) => isSyncing);
    return syncing?.problem ?? processProblem(all);
  }

  #update(): void {
    const { caches, metrics } = this.#options;
    for (const controller of this.#controllers) {
      const { isInstalled, failures } = caches.availability(controller);
      if (isInstalled) this.#everInstalled.add(controller);
      const mayBeAbsent =
        controller.optional ||
        forOtherVersions(controller, this.#controllers).some(
          (other) => caches.availability(other).isInstalled,
        );
      metrics.failingWatches(controller.name, mayBeAbsent && !isInstalled ? 0 : failures.length);
    }
    this.#hasSynced ||= !caches.availabilities().some(({ isSyncing }) => isSyncing);
    if (this.#hasSynced) this.#reportRefusals();
  }

  #reportRefusals(): void {
    const { caches, log, onHopeless } = this.#options;
    const refusals = [...this.#everInstalled].map((controller) =>
      neverAllowed(caches.availability(controller)),
    );
    const [first] = refusals;
    if (first !== undefined && !refusals.includes(undefined)) return onHopeless(new ConfigError(first));
    for (const refusal of refusals) {
      if (refusal === undefined || this.#loggedRefusals.has(refusal)) continue;
      this.#loggedRefusals.add(refusal);
      log.warn({}, `${refusal}; retrying, while the controllers that do not need them run`);
    }
  }
}
