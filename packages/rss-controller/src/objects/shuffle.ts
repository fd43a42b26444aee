import { combine, type Work } from '@muster/controller-runtime';
import type { ShufflePolicy, ShuffleServiceSpec } from '@muster/crd-schema';
import type { Owner } from '@muster/labels';

/** A RemoteShuffleService as the planners of its objects see it. */
export interface Shuffle extends Owner {
  /** With its defaults. */
  readonly spec: ShuffleServiceSpec;
  readonly policy: ShufflePolicy;
}

/** Something that only a person can put right. */
export interface Problem {
  /** In CamelCase. */
  readonly reason: string;
  /** With the fix. */
  readonly message: string;
}

export interface Upkeep extends Work {
  readonly problems?: readonly Problem[];
}

export function gather(...parts: readonly Upkeep[]): Required<Work> & { problems: Problem[] } {
  return { ...combine(...parts), problems: parts.flatMap((part) => part.problems ?? []) };
}
