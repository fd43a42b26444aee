// @muster/training-job-controller/engine: the engine without Kubeflow's v1 frameworks, for a controller whose stored
// kind has a spec and a status of its own. Such a controller shows each object to the engine as a `CachedJob`, and
// turns the engine's plan into one for the stored object.

// Planning
export type { JobContext } from './context.ts';
export { describeJob, type KindConfig } from './describe-job.ts';
export type { ChosenDefaults, Engine, ReconcileContext } from './engine.ts';
export type { ChildResource, Framework } from './framework.ts';
export type { Dependency, Group, Job } from './job.ts';
export { type CachedJob, type CachedJobMetadata, trimJobMetadata } from './job-source.ts';
export { ifReconcilable, planJob, type Publish } from './plan.ts';
export { defaultSettings, type Settings } from './settings.ts';
export { summarizeErrors } from './validation.ts';
export { inPlaceWarnings } from './in-place/requirements.ts';
export { hostFilesExcess, sizeErrors } from './size.ts';

// Pods and other children
export { type CachedChildResource, childResourceSource, type Content } from './child-resources/source.ts';
export { sshKeySource, wantedSshKeys } from './child-resources/ssh-keys.ts';
export { type Gang, gangFor } from './gang/gang.ts';
export { priorityClasses } from './gang/min-resources.ts';
export { type CachedPod, hasEnded, TRAINJOB_POD_LABELS } from './pods/cached-pod.ts';
export { isReadyOrSucceeded, waitsToStart } from './pods/dependencies.ts';
export { deletePods } from './pods/plan-pods.ts';
export type { ReplicaState, ReplicaStates } from './pods/replica-states.ts';
export { trimPod } from './pods/trim-pod.ts';
export { type ReplicaSources, replicaSources } from './replica-sources.ts';
export type { CachedReplicaService } from './services/up-to-date.ts';

// Failures
export type { FailureLogs, LogResult } from './failure-logs/failure-logs.ts';
export type { LogTail } from './failure-logs/log-tail.ts';
export { defaultPolicies } from './policies/all.ts';
export type { FailureDecision, GroupFailure, JobPolicy, RecoveryContext } from './policy.ts';
export { oldestLiveAttempt } from './recovery/attempt.ts';
export { replicaStatesOf } from './recovery/detect.ts';
export { crashOf, type Failure } from './recovery/failure.ts';
export { lastIncident, openIncident } from './recovery/history.ts';
export { sortByLikeliestCause } from './recovery/root-cause.ts';
export { restartMessage } from './status/reports.ts';

// The operator around it
export { jobGauges } from './accounting/gauges.ts';
export { countNothingYet } from './accounting/time-counters.ts';
export { countGone, DEFAULT_WRITE_LIMIT, engineCounters, engineWatches } from './controller.ts';
export { namespaceDefaultsController } from './defaults/namespaces.ts';
export { type EngineFlags, engineFlags, engineSettings, workersOf } from './engine-flags.ts';
export { namespaceOfHeldLease } from './lease-holder.ts';
export { trainingRules } from './rbac.ts';
