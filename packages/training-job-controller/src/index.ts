export { trainingJobControllers, type TrainingOptions } from './controller.ts';
export { type CachedNamespace, namespaceDefaultsController } from './defaults/namespaces.ts';
export { parseJobDefaults } from './engine-flags.ts';
export { setUpTraining, type TrainingFlags, trainingFlags, watchedNamespace } from './flags.ts';
export * from './frameworks/all.ts';
export { checkRestartInPlace } from './in-place/requirements.ts';
export { trainingRules } from './rbac.ts';
export { defaultSettings, type Settings } from './settings.ts';
export { checkSize } from './size.ts';

// For reading where a job's time went
export { acceleratorsOf, countAccelerators } from './accounting/accelerators.ts';
export {
  type AccountedJob,
  type AmountByPhase,
  TIME_PHASES,
  type TimePhase,
  timeSpent,
  type TimeSpent,
} from './accounting/time-account.ts';

// For reading on which node an incident began
export { nodeOf as nodeOfIncident } from './recovery/node-failures.ts';

// For reading a pod that restarts in place as the operator does
export { EARLIER_CRASHES_ANNOTATION, trimWrapper, WRAPPER_NAME } from './in-place/cached-wrapper.ts';
export { type ContainerExits, containerExits } from './pods/container-exits.ts';

// For adding a framework
export { type CachedChildResource, childResourceSource, type Content } from './child-resources/source.ts';
export { defineFramework } from './define-framework.ts';
export type {
  ChildResource,
  ChildResourceContext,
  Env,
  FailedJob,
  Framework,
  GangOptions,
  UpstreamCompat,
  UpstreamMetrics,
  WantedChildResource,
} from './framework.ts';
export type { CachedWrapper } from './in-place/cached-wrapper.ts';
export type { Group, Job, Replica } from './job.ts';
export type { CachedJob } from './job-source.ts';
export { memoizePerJob } from './memoize.ts';
export type { CachedPod, Crash, Disruption, Exit, PodProblem } from './pods/cached-pod.ts';
export type {
  ReplicaPhase,
  ReplicaState,
  ReplicaStates,
  ReplicaStatesOptions,
} from './pods/replica-states.ts';
export type { ReplicaRef } from './record/pending-deletions.ts';

// For adding a policy
export type { CachedBatchJob } from './batch-job/source.ts';
export type { BatchJobState } from './batch-job/state.ts';
export type { JobContext } from './context.ts';
export { defaultPolicies } from './policies/all.ts';
export type { JobPolicy, NewPod, PodToStop, PolicyDecision, PolicyPlan } from './policy.ts';
export type { Failure } from './recovery/failure.ts';

export * from './deprecated.ts';
