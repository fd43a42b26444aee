export { shuffleController, type ShuffleOptions } from './controller.ts';
export { setUpShuffle, shuffleFlags } from './flags.ts';
export { shuffleRules } from './rights.ts';
export type { CachedService } from './service-source.ts';
export { coordinatorNames, EXCLUDE_FILE_ANNOTATION, serverSetName } from './objects/names.ts';
