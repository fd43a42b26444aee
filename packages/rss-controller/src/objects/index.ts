export {
  type ConfigMapOptions,
  reconcileConfigMap,
  releaseConfigMap,
  serverConf,
} from '../conf/config-map.ts';
export { deleteCoordinators } from './coordinators.ts';
export { type ExcludeFile, excludeFile, writeExcludeFile } from './exclude-file.ts';
export { objectLookups, objectSources } from './lookups.ts';
export { COORDINATOR_CONTAINER, coordinatorNames, EXCLUDE_FILE_ANNOTATION, serverSetName } from './names.ts';
export { isServerSet, type ServerSet, serverSetOf, snapshotOf } from './server-set.ts';
export type { Problem } from './object-plan.ts';
export type { ShuffleOwner } from './shuffle-owner.ts';
export { type CachedStatefulSet, excludeMaps, statefulSets } from './sources.ts';
export { reconcileStatefulSet, scaleToZero, type StatefulSetPlan } from './stateful-set.ts';
export { reconcileSupportingObjects, type SupportingObjectsPlan } from './supporting-objects.ts';
