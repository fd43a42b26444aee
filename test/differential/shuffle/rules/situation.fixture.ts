import type { Difference, Snapshot } from '../../compare/diff.fixture.ts';
import type { Rule } from '../../compare/rulebook.fixture.ts';
import type { Case, Spec } from '../cases.fixture.ts';

export interface Situation {
  readonly given: Case;
  /** The spec in force. */
  readonly spec: Spec;
  readonly ours: Snapshot;
  readonly theirs: Snapshot;
  /** What Muster had made before the edit. Unset until then. */
  readonly before?: Snapshot | undefined;
}

export type ShuffleRule = Rule<Situation>;

export const kindOf = ({ object }: Difference) => object.slice(0, object.indexOf('/'));

/** The specs that the service has had. A frozen coordinator still follows the first. */
export const specsOf = ({ given, spec }: Situation) => [given.spec, spec];

/** What lies at a path whose keys have no dots. */
export function at<T>(root: unknown, path: string): T | undefined {
  const keys = path.match(/[^.[\]]+/g) ?? [];
  return keys.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root) as
    T | undefined;
}

/** jest's `isDeepStrictEqual` tells objects of two realms apart. */
export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
