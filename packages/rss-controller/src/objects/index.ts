export { releaseConfigMap, serverConf } from '../conf/config-map.ts';
export { type ExcludeFile, excludeFile, writeExcludeFile } from './exclude-file.ts';
export { objectLookups, objectSources } from './lookups.ts';
export { COORDINATOR_CONTAINER, coordinatorNames, EXCLUDE_FILE_ANNOTATION, serverSetName } from './names.ts';
export { isServerSet, type ServerSet, serverSetOf, snapshotOf } from './server-set.ts';
export type { Problem, Shuffle } from './shuffle.ts';
export { type CachedStatefulSet, excludeMaps, statefulSets } from './sources.ts';
export { keepStatefulSet, scaleToZero, type StatefulSetWork } from './stateful-set.ts';
export { keepSurroundings, type Surroundings } from './surroundings.ts';
