export { shuffleController, type ShuffleOptions } from './controller.ts';
export { setUpShuffle, shuffleFlags } from './flags.ts';
export { shuffleRules } from './rbac.ts';
export type { CachedShuffleService } from './shuffle-service-source.ts';
export {
  coordinatorNames,
  EXCLUDE_FILE_ANNOTATION,
  EXCLUDE_URL_ANNOTATION,
  serverSetName,
} from './objects/names.ts';
export type { ShuffleOwner } from './objects/shuffle-owner.ts';

export type * from './deprecated.ts';
