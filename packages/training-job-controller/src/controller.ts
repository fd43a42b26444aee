import type { Controller, Lookup } from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import { serviceCounters } from '@muster/service-control';
import { counters, countJob } from './counters.ts';
import type { Framework } from './framework.ts';
import { gangFor } from './gang/gang.ts';
import { priorityClasses } from './gang/min-resources.ts';
import { controllerName, describeJob } from './job.ts';
import { type CachedJob, jobResource, trimJob } from './job-source.ts';
import { isManagedHere, plan } from './plan.ts';
import { replicaSources } from './replica-sources.ts';
import type { Engine } from './scene.ts';
import { defaultSettings, type Settings } from './settings.ts';
import { endingOf } from './status/conditions.ts';

export interface TrainingOptions extends Partial<Settings> {
  /** Skip a kind whose CRD is not installed, rather than fail. */
  readonly optional?: boolean;
  /** The most writes of each sort in one pass; 500 by default. */
  readonly writesPerPass?: number;
}

/** One controller per framework. They share their watches, so make them in one call. */
export function trainingJobControllers(
  frameworks: readonly Framework[],
  options: TrainingOptions = {},
): Controller<CachedJob, JobStatus>[] {
  const { optional = false, writesPerPass: limit = 500, ...given } = options;
  const settings: Settings = { ...defaultSettings, ...given };
  const sources = replicaSources(frameworks);
  const gang = gangFor(settings.gangScheduler);

  return frameworks.map((framework) => {
    const { kind } = framework;
    const companions = [...(gang ? [gang.podGroup] : []), ...(framework.companions ?? [])];
    const engine: Engine = { framework, settings, sources, gang, companions, limit };
    return {
      name: controllerName(framework),
      optional,
      owners: { resource: jobResource(kind), trim: (job, previous) => trimJob(kind, job, previous) },
      watches: [
        sources.pods,
        ...(kind.hasServices ? [sources.services] : []),
        ...companions.map(({ source }) => source),
        ...(gang ? [priorityClasses] : []),
      ],
      counters: [...Object.values(counters), ...Object.values(serviceCounters)],
      lookups: (job) => lookups(engine, job),
      plan: (job, observed, now) => plan(engine, job, observed, now),
      onGone: (job) =>
        isManagedHere(job) ? [countJob(counters.deleted, kind, job.metadata.namespace ?? '')] : [],
    };
  });
}

/** The Go operator's companions lack the label that we watch them by, and a ServiceAccount may be the user's own. */
function lookups({ framework, settings, companions }: Engine, cached: CachedJob): Lookup[] {
  if (companions.length === 0 || !isManagedHere(cached)) return [];
  const job = describeJob(framework, cached, settings);
  const matter = endingOf(cached.status)
    ? companions.filter(({ lifetime }) => lifetime === 'run')
    : companions;
  return matter.flatMap((companion) => {
    const name = companion.name(job);
    return name === undefined ? [] : [{ source: companion.source, name }];
  });
}
