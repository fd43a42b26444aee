import { trainJobSelector } from '@muster/labels';
import {
  type Framework,
  hostFilesExcess,
  type Job,
  type ReplicaStates,
} from '@muster/training-job-controller/engine';
import { failureAction } from './failures/pod-failure-policy.ts';
import { describeGroup, leadOf } from './groups.ts';
import { indexedJobsOf, isComplete } from './indexed-jobs.ts';
import { type EngineSpec, trainJobKind } from './view/kind.ts';

/** What the engine needs to know of every TrainJob. The templates already hold all variables, so it adds none. */
export const trainJobFramework: Framework<EngineSpec> = {
  kind: trainJobKind,
  selector: trainJobSelector,
  describeGroup: ({ resolved }, type) => describeGroup(resolved, type),
  lead: ({ spec }) => leadOf(spec.resolved)?.name ?? trainJobKind.mainContainer,
  isMaster: () => false,
  indexLabel: ({ job, type, index }) => index % (job.group(type)?.podsPerJob ?? Infinity),
  env: () => ({}),
  hasSucceeded: meetsSuccessPolicy,
  failureAction,
  restartsWholeOnLoss: ({ spec: { resolved } }) =>
    !!resolved.failurePolicy && leadOf(resolved)?.backoffLimit === 0,
  failedReason: ({ exceeded }) => (exceeded && FAILED_REASONS[exceeded]) || 'FailedJobs',
  sizePath: 'spec.trainer',
  excess: ({ spec: { resolved } }) => resolved.mpi && hostFilesExcess({ hostfile: resolved.mpi.hostfile }),
  gang: { createsPodsWhileQueued: true },
  upstreamCompat: {
    invalidReason: 'FailedValidation',
    hasChildrenWhileSuspended: true,
    keepsSucceededOverSuspension: true,
    keepsLogsOfFailedJob: true,
    delaysReplacement: true,
    warnsOfFailure: true,
  },
};

const FAILED_REASONS = { Deadline: 'DeadlineExceeded', BackoffLimit: 'ReachedMaxRestarts', Other: undefined };

function meetsSuccessPolicy(job: Job<EngineSpec>, replicas: ReplicaStates): boolean {
  const { operator, targets } = job.spec.resolved.successPolicy;
  const groups = job.groups.filter(({ type }) => targets.includes(type));
  if (!job.isBuildable) return false;
  return operator === 'Any'
    ? groups.some((group) => indexedJobsOf(group, replicas).some(isComplete))
    : groups.every(({ type }) => replicas.isComplete(job, type));
}
