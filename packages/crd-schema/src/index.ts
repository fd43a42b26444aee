export { allCrds, allKinds, crdsYaml } from './catalog.ts';
export { crdFor, type CustomResourceDefinition } from './crd/crd.ts';
export * from './schema/define-custom-resource.ts';
export { embedded } from './schema/embedded.ts';
export type { OpenApiSchema } from './schema/open-api-schema.ts';
export type { PrinterColumn, ResourceDefinition } from './schema/resource-definition.ts';
export { count } from './schema/scalars.ts';
export { formatFieldErrors, type FieldError, type FieldErrorType } from './validation/field-error.ts';
export { rule, type Rule } from './validation/rule.ts';
export { validateResource, type ValidationOptions } from './validation/validate.ts';

export { applyDefaults, type Defaulted } from './training/defaults.ts';
export {
  defineTrainingKind,
  type ReplicaGroup,
  type TrainingKind,
  type TrainingKindOptions,
} from './training/kind.ts';
export { trainingKinds } from './training/kinds/index.ts';
export { JAXJob, type JAXJobSpec } from './training/kinds/jax.ts';
export { MPIJob, type MPIJobSpec } from './training/kinds/mpi.ts';
export { MXJob, type MXJobSpec } from './training/kinds/mxnet.ts';
export { PaddleJob, type PaddleJobSpec } from './training/kinds/paddle.ts';
export { PyTorchJob, type PyTorchElasticPolicy, type PyTorchJobSpec } from './training/kinds/pytorch.ts';
export { TFJob, type TFJobSpec } from './training/kinds/tensorflow.ts';
export { XGBoostJob, type XGBoostJobSpec } from './training/kinds/xgboost.ts';
export { requiresType, singleReplica } from './training/rules/roles.ts';
export {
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
export * from './annotations/training-record.ts';
export { type ParsedRecord, RECORD_ANNOTATION, type RecordFormat, type Stamp } from './annotations/record.ts';
export * from './annotations/shuffle-record.ts';
export * from './shuffle/server-pod.ts';

export { parseDuration } from '@muster/kubernetes-api';
export { formatRanges, parseRanges } from './annotations/index-ranges.ts';
export {
  type PodPatchRole,
  readShuffleAnnotations,
  ShuffleAnnotation,
  type ShufflePolicy,
} from './shuffle/annotations.ts';
export { applyShuffleDefaults } from './shuffle/defaults.ts';
export { CONFIGURATION_VOLUME, EXCLUDE_VOLUME, hostVolumeName, splitPath } from './shuffle/paths.ts';
export { RemoteShuffleService, SHUFFLE_FINALIZER, type ShuffleService } from './shuffle/resource.ts';
export {
  type CoordinatorSpec,
  MAX_COORDINATORS,
  MAX_SERVERS,
  type RoleSpec,
  type ShuffleServerSpec,
  type ShuffleServiceSpec,
  type UpgradeStrategy,
} from './shuffle/spec.ts';
export type { DrainStatus, ShuffleCondition, ShufflePhase, ShuffleStatus } from './shuffle/status.ts';
export { type ShuffleValidation, validateShuffleService } from './shuffle/validate-service.ts';
export { meaningOf } from './schema/meaning.ts';
export { formatQuantity, parseQuantity, type Quantity } from '@muster/kubernetes-api';
export { hasShapeOf } from './validation/shape.ts';
export { FAILURE_REASONS, type FailureAction, type FailureRule } from './annotations/failure-rules.ts';
export * from './annotations/training-policy.ts';
