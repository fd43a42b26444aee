import type { TrainJobObject } from './job-spec.ts';
import type { ReplicatedJobSpec } from './jobset-spec.ts';
import { STEP_CONTAINERS, STEP_LABEL, type Step } from './names.ts';
import type { RuntimeObject } from './runtime-spec.ts';

export interface PodCount {
  /** The replicated job. */
  readonly name: string;
  /** Its `replicas`. */
  readonly jobs: number;
  readonly podsPerJob: number;
}

export function replicatedJobsOf(runtime: Pick<RuntimeObject, 'spec'>): readonly ReplicatedJobSpec[] {
  return runtime.spec?.template?.spec?.replicatedJobs ?? [];
}

/** Which part of a TrainJob's spec applies to this replicated job, if any does. */
export function stepOf(replicatedJob: ReplicatedJobSpec): Step | undefined {
  const step = replicatedJob.template?.metadata?.labels?.[STEP_LABEL];
  return step !== undefined && Object.hasOwn(STEP_CONTAINERS, step) ? (step as Step) : undefined;
}

/** How many pods each replicated job has, in the runtime's order. Kueue reserves quota by the same rules. */
export function podCounts(
  job: Pick<TrainJobObject, 'spec'>,
  runtime: Pick<RuntimeObject, 'spec'>,
): PodCount[] {
  const policy = runtime.spec?.mlPolicy;
  const numNodes = job.spec?.trainer?.numNodes;
  const replicatedJobs = replicatedJobsOf(runtime);
  const trainer = replicatedJobs.find((each) => stepOf(each) === 'trainer');

  const ofRuntime = (each: ReplicatedJobSpec): number =>
    (policy && stepOf(each) === 'trainer' ? policy.numNodes : each.template?.spec?.parallelism) ?? 1;
  const ofJob = (each: ReplicatedJobSpec): number | undefined => {
    if (numNodes === undefined) return undefined;
    if (!policy?.mpi) return each === trainer ? numNodes : undefined;
    // Under MPI the trainer step is the launcher, and numNodes counts the hosts that it starts processes on.
    if (each.name !== 'node') return undefined;
    return policy.mpi.runLauncherAsNode ? Math.max(numNodes - 1, 1) : numNodes;
  };
  return replicatedJobs.map((each) => ({
    name: each.name,
    // JobSet's Go type cannot tell 0 from an absent value, so 0 gets the default too.
    jobs: each.replicas || 1,
    podsPerJob: ofJob(each) ?? ofRuntime(each),
  }));
}
