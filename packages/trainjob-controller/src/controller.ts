import { type Controller, defineController } from '@muster/controller-runtime';
import { snapshotName, type TrainJobStatus } from '@muster/crd-schema';
import {
  countGone,
  countNothingYet,
  engineCounters,
  engineWatches,
  jobGauges,
  namespaceOfHeldLease,
  priorityClasses,
} from '@muster/training-job-controller/engine';
import { claims } from './children/claims.ts';
import { configMaps } from './children/config-maps.ts';
import { sshKeys } from './children/mpi.ts';
import { gangs } from './children/pod-group.ts';
import { pods } from './children/pods.ts';
import { service } from './children/service.ts';
import { baseEngine, type TrainJobOptions } from './engine.ts';
import { jobSets } from './jobsets.ts';
import { plan } from './plan.ts';
import { runtimeSources } from './runtimes/sources.ts';
import { finalConditionOf } from './status/conditions.ts';
import { type CachedTrainJob, isManagedHere, trainJobs } from './trainjob-source.ts';
import { asCachedJob } from './view/cached-job.ts';
import { trainJobKind } from './view/kind.ts';

const TRAINER_LEASE = 'trainer.kubeflow.org';

const isFinished = ({ status }: CachedTrainJob): boolean => finalConditionOf(status) !== undefined;

/** Runs TrainJobs as pods. */
export function trainJobController(
  options: TrainJobOptions = {},
): Controller<CachedTrainJob, TrainJobStatus> {
  const engine = baseEngine(options);
  return defineController<CachedTrainJob, TrainJobStatus>({
    name: 'trainjob-controller',
    owners: trainJobs,
    watches: [
      pods,
      service.source,
      configMaps,
      sshKeys.source,
      claims,
      ...runtimeSources.values(),
      jobSets,
      ...Object.values(gangs).map(({ podGroup }) => podGroup.source),
      priorityClasses,
      ...engineWatches(engine.settings, engine.policies),
    ],
    counters: engineCounters,
    gauges: jobGauges(trainJobKind).map((gauge) => ({
      ...gauge,
      measure: (job, now) => gauge.measure(asCachedJob(job), now),
    })),
    // A snapshot that Trainer made lacks our label, and must still come before the live runtime.
    lookups: (job) =>
      isManagedHere(job) && !isFinished(job)
        ? [{ source: configMaps, name: snapshotName(job.metadata.name) }]
        : [],
    isFinished,
    plan: (job, observed, now) => plan(engine, job, observed, now),
    onSeen: (job) => (isManagedHere(job) ? countNothingYet(trainJobKind, asCachedJob(job)) : []),
    onGone: (job, now) => countGone(trainJobKind, asCachedJob(job), now),
    async whyNotStart(client, request) {
      const namespace = await namespaceOfHeldLease(client, TRAINER_LEASE, request);
      return (
        namespace &&
        `No TrainJob is run, because Kubeflow Trainer holds its Lease in the namespace ${namespace}, and both would run each job. Scale Trainer's Deployment to 0, or stop this operator`
      );
    },
  });
}
