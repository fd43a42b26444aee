import type { CachedShuffleService } from './shuffle-service-source.ts';

/** @deprecated Use `CachedShuffleService`. */
export type CachedService = CachedShuffleService;
