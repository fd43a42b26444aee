// @muster/crd-schema/training: the kinds of training job, their defaults, validation and annotations.
export { applyDefaults, type Defaulted } from './training/defaults.ts';
export * from './training/kept-logs.ts';
export {
  defineTrainingKind,
  KUBEFLOW_V1,
  type ReplicaGroup,
  type TrainingKind,
  type TrainingKindOptions,
} from './training/kind.ts';
export { trainingKinds, trainingKindVersions } from './training/kinds/index.ts';
export { JAXJob, type JAXJobSpec } from './training/kinds/jax.ts';
export { MPIJob, type MPIJobSpec } from './training/kinds/mpi.ts';
export { MPIJobV2beta1, type MPIJobV2beta1Spec } from './training/kinds/mpi-v2beta1.ts';
export { MXJob, type MXJobSpec } from './training/kinds/mxnet.ts';
export { PaddleJob, type PaddleJobSpec } from './training/kinds/paddle.ts';
export { PyTorchJob, type PyTorchElasticPolicy, type PyTorchJobSpec } from './training/kinds/pytorch.ts';
export { TFJob, type TFJobSpec } from './training/kinds/tensorflow.ts';
export { XGBoostJob, type XGBoostJobSpec } from './training/kinds/xgboost.ts';
export { launcherWaitCause } from './training/mpi-launcher.ts';
export { requiresType, singleReplica } from './training/rules/roles.ts';
export {
  MANAGED_BY_MPI_OPERATOR,
  MANAGED_BY_MULTIKUEUE,
  MANAGED_BY_OPERATOR,
  MAX_REPLICA_TYPES,
  MAX_REPLICAS,
  replicaSpecs,
  runPolicy,
  type CleanPodPolicy,
  type JobSpec,
  type ReplicaSpec,
  type ReplicaSpecs,
  type RestartPolicy,
  type RunPolicy,
  type SchedulingPolicy,
  type TrainingJob,
} from './training/spec.ts';
export type { JobCondition, JobConditionType, JobStatus, ReplicaStatus } from './training/status.ts';
export { validateJob, type JobValidation, type JobValidationOptions } from './training/validate-job.ts';
export type { ReplicaLayout } from './training/layout.ts';
export {
  FAILURE_REASONS,
  type FailureAction,
  type FailureRule,
  RULE_REASONS,
} from './annotations/failure-rules.ts';
export * from './annotations/job-defaults.ts';
export {
  CHECKPOINT_SIGNALS,
  type CheckpointSignal,
  DEFAULT_POLICY,
  type PolicyOptions,
  readTrainingAnnotations,
  TrainingAnnotation,
  type TrainingPolicy,
} from './annotations/training-policy.ts';
export * from './annotations/wrapper-instruction.ts';
export * from './training/job-settings.ts';
