// @muster/crd-schema/trainjob: Kubeflow Trainer's TrainJob and its runtimes, and their validation.
export type {
  PodSpecPatch,
  ReplicatedJobPatch,
  RuntimePatch,
  TrainJobObject,
  TrainJobSpec,
} from './trainjob/job-spec.ts';
export {
  MAX_REPLICATED_JOBS,
  type ReplicatedJobStatus,
  type TrainJobCondition,
  type TrainJobConditionType,
  type TrainJobStatus,
} from './trainjob/job-status.ts';
export type {
  JobSetFailurePolicy,
  JobSetSpec,
  PodFailureRule,
  ReplicatedJobSpec,
} from './trainjob/jobset-spec.ts';
export * from './trainjob/kinds.ts';
export * from './trainjob/names.ts';
export * from './trainjob/pod-counts.ts';
export type { RuntimeObject, RuntimeSpec } from './trainjob/runtime-spec.ts';
export * from './trainjob/snapshot.ts';
export { cpusOf, gpusOf, mergeResources } from './trainjob/resources.ts';
export { matchesPattern } from './trainjob/message-pattern.ts';
export {
  isTorchtuneCommand,
  isTorchtuneRuntimeSetting,
  torchtuneRun,
  type TorchtuneRun,
} from './trainjob/torchtune.ts';
export { patchText } from './trainjob/same-values.ts';
export { validateRuntime } from './trainjob/validate-runtime.ts';
export {
  missingRuntimeError,
  validateTrainJob,
  type TrainJobValidationOptions,
} from './trainjob/validate-trainjob.ts';
