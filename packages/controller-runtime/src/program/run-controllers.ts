import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { KubeClient } from '@muster/kube-client';
import { type Clock, systemClock } from '../clock.ts';
import type { Handover } from '../election/handover.ts';
import type { ElectionOptions, Leadership } from '../election/run-elected.ts';
import type { Logger } from '../logger.ts';
import { Metrics } from '../metrics/metrics.ts';
import type { Controller } from '../reconcile/controller.ts';
import { serveEndpoints } from '../serving/serve-endpoints.ts';
import { Watchdog } from '../serving/watchdog.ts';
import { Caches } from './caches.ts';
import { Candidate } from './candidate.ts';
import { discoverMissing } from './discover.ts';
import { Monitor } from './monitor.ts';
import { supervise } from './supervise.ts';

export interface RunOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  /** Asks for a clean stop. */
  readonly signal: AbortSignal;
  /** All namespaces when left out. */
  readonly namespace?: string | undefined;
  /** The most reconciles at once, per controller. Without it there are 16, and more while some of those are slow. */
  readonly workers?: number | undefined;
  /** With it, only the holder of this Lease writes. The others keep their caches warm. */
  readonly election?:
    | Pick<ElectionOptions, 'namespace' | 'name' | 'leaseDurationMs' | 'renewDeadlineMs' | 'retryPeriodMs'>
    | undefined;
  readonly metrics?: Metrics;
  /** Both are off when left out. */
  readonly metricsAddress?: string;
  readonly probeAddress?: string;
  readonly clock?: Clock;
}

/**
 * Runs until the signal aborts or the Lease is lost. Each controller starts when its own caches are synced. It rejects
 * with a one-line error if, at the start, every controller lacks a CRD, or every controller lacks an RBAC permission.
 */
export async function runControllers(
  controllers: readonly Controller[],
  options: RunOptions,
): Promise<'stopped' | 'lost'> {
  const { client, log, namespace, metrics = new Metrics(), clock = systemClock } = options;
  const { metricsAddress = '0', probeAddress = '0', workers, election } = options;
  const identity = `${hostname()}_${randomUUID()}`;
  const ending = new AbortController();
  const signal = AbortSignal.any([options.signal, ending.signal]);
  setMaxListeners(0, signal);

  let readiness = (): string | undefined => 'starting';
  const watchdog = new Watchdog(clock);
  const endpoints = await serveEndpoints({
    metricsAddress,
    probeAddress,
    metrics,
    log,
    readiness: () => readiness(),
    liveness: () => watchdog.problem(),
  });
  try {
    const onProblem = (problem: string): void => void (readiness = () => problem);
    const essential = controllers.filter(({ auxiliary }) => !auxiliary);
    const missing = await discoverMissing(essential, { client, clock, log, signal, onProblem });
    for (const counter of controllers.flatMap(({ counters = [] }) => counters)) metrics.declare(counter);

    let failure: { readonly error: unknown } | undefined;
    const fail = (error: unknown): void => {
      failure ??= { error };
      ending.abort();
    };
    const caches = new Caches(controllers, { client, namespace, clock, log, missing });
    const monitor = new Monitor(essential, { caches, metrics, log, onHopeless: fail });
    readiness = () => monitor.readiness();
    caches.run(signal).catch(fail);

    const serve = async (leadership: Leadership): Promise<Handover | undefined> => {
      setMaxListeners(0, leadership.signal);
      const shared = {
        client,
        caches,
        cacheOf: caches.of,
        metrics,
        watchdog,
        workers,
        instance: identity,
        clock,
        log,
      };
      const endings = await Promise.all(controllers.map((each) => supervise(each, leadership, shared)));
      if (controllers.every((each, index) => each.auxiliary || endings[index] === 'never-started'))
        return undefined;
      return caches.handover(controllers.filter((_, index) => endings[index] === 'behind'));
    };
    let outcome: 'stopped' | 'lost' = 'stopped';
    if (election) {
      const onChange = (leading: boolean): void => metrics.leading(election.name, leading);
      onChange(false);
      const contender = { ...election, identity, client, clock, log, signal, onChange };
      outcome = await new Candidate({ election: contender, caches, watchdog, serve }).run();
    } else {
      await serve({ signal, assertLeading: () => undefined });
    }
    if (failure) throw failure.error;
    return outcome;
  } finally {
    ending.abort();
    await endpoints.close();
  }
}
