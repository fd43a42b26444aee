// @muster/crd-schema/shuffle: RemoteShuffleService, its defaults, validation and annotations.
export {
  maxDrainingOf,
  type PodPatchRole,
  readShuffleAnnotations,
  ShuffleAnnotation,
  type ShufflePolicy,
} from './shuffle/annotations.ts';
export { applyShuffleDefaults } from './shuffle/defaults.ts';
export { describeDrainWait } from './shuffle/drain-wait.ts';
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
export type {
  DrainHolder,
  DrainStatus,
  PendingChange,
  ShuffleCondition,
  ShufflePhase,
  ShuffleStatus,
  UpgradeStatus,
} from './shuffle/status.ts';
export { type ShuffleValidation, validateShuffleService } from './shuffle/validate-service.ts';
export * from './shuffle/server-pod.ts';
