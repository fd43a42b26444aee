import type { Controller } from '@muster/controller-runtime';
import type { ShuffleStatus } from '@muster/crd-schema';
import { serviceCounters } from '@muster/service-control';
import { counters } from './counters.ts';
import { objectLookups, objectSources } from './objects/index.ts';
import { describeService, plan } from './plan.ts';
import { serverPods } from './server-source.ts';
import { type CachedService, shuffleServices } from './service-source.ts';

export interface ShuffleOptions {
  /** Plan every service at least this often, although nothing has changed. */
  readonly syncPeriodMs?: number | undefined;
}

export function shuffleController({ syncPeriodMs }: ShuffleOptions = {}): Controller<
  CachedService,
  ShuffleStatus
> {
  return {
    name: 'rss-controller',
    owners: shuffleServices,
    watches: [serverPods, ...objectSources],
    counters: [...Object.values(counters), ...Object.values(serviceCounters)],
    lookups: (service) => objectLookups(describeService(service)),
    plan(service, observed, now) {
      const planned = plan(service, observed, now);
      return syncPeriodMs
        ? { ...planned, wakeAt: Math.min(planned.wakeAt ?? Infinity, now + syncPeriodMs) }
        : planned;
    },
  };
}
