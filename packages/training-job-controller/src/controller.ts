import {
  type CachedObject,
  type Controller,
  type Count,
  type CounterSpec,
  defineController,
  type Lookup,
  type Source,
} from '@muster/controller-runtime';
import type { JobStatus, TrainingKind } from '@muster/crd-schema';
import { serviceCounters } from '@muster/service-control';
import { jobGauges } from './accounting/gauges.ts';
import { countDeleted, countNothingYet, timeCounters } from './accounting/time-counters.ts';
import { batchJobs } from './batch-job/source.ts';
import { controllerName } from './controller-name.ts';
import { namespaces } from './defaults/namespaces.ts';
import { normalizeFramework } from './deprecated-members.ts';
import { describeJob } from './describe-job.ts';
import type { Engine } from './engine.ts';
import type { Framework } from './framework.ts';
import { gangFor } from './gang/gang.ts';
import { priorityClasses } from './gang/min-resources.ts';
import { type CachedJob, isManagedHere, jobResource, trimJob } from './job-source.ts';
import { counters, countJob } from './metrics.ts';
import { plan } from './plan.ts';
import { defaultPolicies } from './policies/all.ts';
import type { JobPolicy } from './policy.ts';
import { replicaSources } from './replica-sources.ts';
import { defaultSettings, type Settings } from './settings.ts';
import { finalConditionOf } from './status/conditions.ts';

export const DEFAULT_WRITE_LIMIT = 500;

export interface TrainingOptions extends Partial<Settings> {
  /** A kind's CRD need not be installed. See `ControllerSettings.optional`. */
  readonly optional?: boolean;
  /** Replaces `defaultPolicies`. To add one, give `[...defaultPolicies, yours]`. */
  readonly policies?: readonly JobPolicy[];
  /** The most writes of each sort in one reconcile; 500 by default. */
  readonly writesPerReconcile?: number;
  /** @deprecated Use `writesPerReconcile`. */
  readonly writesPerPass?: number;
}

/** One controller per framework. Controllers that are made in one call share their watches on pods and Services. */
export function trainingJobControllers(
  frameworks: readonly Framework[],
  options: TrainingOptions = {},
): Controller<CachedJob, JobStatus>[] {
  return createEngines(frameworks, options).map((engine) => {
    const { framework, settings, sources, childResources, gang, policies } = engine;
    const { kind, upstreamCompat: { metrics, controllerName: name = controllerName(kind) } = {} } = framework;
    return defineController<CachedJob, JobStatus>({
      name,
      optional: options.optional ?? false,
      owners: { resource: jobResource(kind), trim: (job, previous) => trimJob(kind, job, previous) },
      watches: [
        sources.pods,
        ...(kind.hasServices ? [sources.services] : []),
        ...childResources.map(({ source }) => source),
        ...(framework.batchJobType ? [batchJobs] : []),
        ...(gang ? [priorityClasses] : []),
        ...engineWatches(settings, policies),
      ],
      counters: [
        ...engineCounters,
        ...Object.values(serviceCounters),
        ...Object.values(metrics?.counters ?? {}),
      ],
      gauges: [...jobGauges(kind), ...(metrics?.gauges ?? [])],
      ...(metrics && { leaderGauge: metrics.leaderGauge }),
      lookups: (job) => lookups(engine, job),
      isFinished,
      plan: (job, observed, now) => plan(engine, job, observed, now),
      onSeen: (job) => (isManagedHere(job) ? countNothingYet(kind, job) : []),
      onGone: (job, now) => countGone(kind, job, now),
    });
  });
}

/** What the engine counts, whatever the kind. */
export const engineCounters: readonly CounterSpec[] = [
  ...Object.values(counters),
  ...Object.values(timeCounters),
];

/** What the engine reads besides a job's children. */
export function engineWatches(settings: Settings, policies: readonly JobPolicy[]): Source<CachedObject>[] {
  return [
    ...(settings.readsNamespaceDefaults ? [namespaces] : []),
    ...new Set(policies.flatMap(({ watches }) => watches ?? [])),
  ];
}

export function countGone(kind: TrainingKind, job: CachedJob, now: number | undefined): Count[] {
  if (!isManagedHere(job)) return [];
  return [countJob(counters.deleted, kind, job.metadata.namespace ?? ''), ...countDeleted(kind, job, now)];
}

export function createEngines(frameworks: readonly Framework[], options: TrainingOptions): Engine[] {
  if (frameworks.length === 0) return [];
  const {
    optional,
    policies = defaultPolicies,
    writesPerPass = DEFAULT_WRITE_LIMIT,
    writesPerReconcile: writeLimit = writesPerPass,
    ...givenSettings
  } = options;
  const settings: Settings = { ...defaultSettings, ...givenSettings };
  const sources = replicaSources(frameworks.map(({ kind }) => kind));
  const sharedGang = gangFor(settings.gangScheduler);
  return frameworks.map(normalizeFramework).map((framework) => {
    const gang = framework.gang ? gangFor(settings.gangScheduler, framework.gang) : sharedGang;
    return {
      framework,
      settings,
      policies,
      sources,
      gang,
      childResources: [...(gang ? [gang.podGroup] : []), ...(framework.childResources ?? [])],
      writeLimit,
    };
  });
}

function isFinished({ status }: CachedJob): boolean {
  return finalConditionOf(status) !== undefined;
}

/**
 * The child resources to read by name, because the watch may not show them: those that Kubeflow's operator created
 * lack the label that it selects, and a ServiceAccount may be the user's own.
 *
 * A finished job has none, or every start would cost a request for each. What was found while the job ran has been
 * given the label, and what Kubeflow's operator left behind for a job that it finished is deleted with the job.
 */
function lookups(engine: Engine, cached: CachedJob): Lookup[] {
  const {
    childResources,
    framework: { batchJobType },
  } = engine;
  if ((childResources.length === 0 && !batchJobType) || !isManagedHere(cached) || isFinished(cached))
    return [];
  const job = describeJob(engine, cached, cached.loadedRecord.record.defaults);
  const named = childResources.flatMap((child) => {
    const name = child.name(job);
    return name === undefined ? [] : [{ source: child.source, name }];
  });
  return batchJobType ? [...named, { source: batchJobs, name: job.podName(batchJobType) }] : named;
}
