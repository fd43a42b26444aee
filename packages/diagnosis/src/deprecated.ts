import type { PodGroupOrWorkload, RelatedObjects, Unreadable } from './evidence.ts';
import { gatherShuffleService } from './gather/shuffle-service.ts';

/** @deprecated Use `PodGroupOrWorkload`. */
export type Admission = PodGroupOrWorkload;

/** @deprecated Use `RelatedObjects`. */
export type Surroundings = RelatedObjects;

/** @deprecated Use `Unreadable`. */
export type Unseen = Unreadable;

/** @deprecated Use `gatherShuffleService`. */
export const gatherService = gatherShuffleService;
