import { type Controller, defineController } from '@muster/controller-runtime';
import type { ShuffleStatus } from '@muster/crd-schema';
import { serviceCounters } from '@muster/service-control';
import { coordinatorPods } from './coordinator-source.ts';
import { counters } from './counters.ts';
import { objectLookups, objectSources } from './objects/index.ts';
import { plan, shuffleOwnerOf } from './plan.ts';
import { serverPods } from './server-source.ts';
import { type CachedShuffleService, shuffleServices } from './shuffle-service-source.ts';

export interface ShuffleOptions {
  /** Reconcile every RemoteShuffleService at least this often, even if nothing has changed. */
  readonly syncPeriodMs?: number | undefined;
}

export function shuffleController({ syncPeriodMs }: ShuffleOptions = {}): Controller<
  CachedShuffleService,
  ShuffleStatus
> {
  return defineController({
    name: 'rss-controller',
    owners: shuffleServices,
    watches: [serverPods, coordinatorPods, ...objectSources],
    counters: [...Object.values(counters), ...Object.values(serviceCounters)],
    lookups: (service) => objectLookups(shuffleOwnerOf(service)),
    plan(service, observed, now) {
      const planned = plan(service, observed, now);
      return syncPeriodMs
        ? { ...planned, requeueAt: Math.min(planned.requeueAt ?? Infinity, now + syncPeriodMs) }
        : planned;
    },
  });
}
