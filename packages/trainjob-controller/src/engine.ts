import type { RuntimeObject } from '@muster/crd-schema';
import {
  DEFAULT_WRITE_LIMIT,
  defaultPolicies,
  defaultSettings,
  type Engine,
  type JobPolicy,
  replicaSources,
  type Settings,
} from '@muster/training-job-controller/engine';
import { claimOf } from './children/claims.ts';
import { snapshotOf } from './children/config-maps.ts';
import { hostfile, sshKeys } from './children/mpi.ts';
import { gangOfJob } from './children/pod-group.ts';
import { pods } from './children/pods.ts';
import { serviceOf } from './children/service.ts';
import { jobFailures } from './failures/job-failures.ts';
import { trainJobFramework } from './framework.ts';
import { podIdentity } from './pod-identity.ts';
import type { ResolvedJob } from './resolve/resolved-job.ts';

export interface TrainJobOptions extends Partial<Settings> {
  /** Replaces the engine's `defaultPolicies`. The runtime's own rules hold whatever this is. */
  readonly policies?: readonly JobPolicy[];
  /** The most writes of each sort in one reconcile; 500 by default. */
  readonly writesPerReconcile?: number;
}

/** The engine for a job whose runtime is not known, and which therefore has no children but the pods that it may have had. */
export function baseEngine(options: TrainJobOptions): Engine {
  const { policies = defaultPolicies, writesPerReconcile = DEFAULT_WRITE_LIMIT, ...settings } = options;
  return {
    framework: trainJobFramework,
    settings: { ...defaultSettings, ...settings },
    policies: [...policies, jobFailures, podIdentity],
    // The kind has no Service for each replica, so the engine never reads that source.
    sources: { ...replicaSources([trainJobFramework.kind]), pods },
    gang: undefined,
    childResources: [],
    writeLimit: writesPerReconcile,
  };
}

/** With the children and the gang scheduler that one job's runtime asks for. */
export function engineFor(
  base: Engine,
  jobName: string,
  runtime: RuntimeObject,
  resolved: ResolvedJob,
): Engine {
  const gang = gangOfJob(resolved);
  const claims = resolved.claims.map(claimOf);
  return {
    ...base,
    // Every MPI rank prints through `mpirun`.
    framework: { ...base.framework, printsThroughLead: resolved.mpi !== undefined },
    gang,
    childResources: [
      snapshotOf(runtime),
      serviceOf(jobName, resolved),
      hostfile,
      sshKeys,
      ...claims,
      ...(gang ? [gang.podGroup] : []),
    ],
  };
}
