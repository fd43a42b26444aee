import type { Difference, Snapshot } from '../../compare/diff.fixture.ts';
import type { Rule } from '../../compare/rules.fixture.ts';
import type { Case, Spec } from '../cases.fixture.ts';

export interface RuleContext {
  readonly given: Case;
  /** The spec in force. */
  readonly spec: Spec;
  readonly ours: Snapshot;
  readonly theirs: Snapshot;
  /** What Muster had made before the edit. Unset until then. */
  readonly before?: Snapshot | undefined;
}

export type ShuffleRule = Rule<RuleContext>;

export const kindOf = ({ object }: Difference) => object.slice(0, object.indexOf('/'));

/** The first spec and the current one. With `coordinator.sync: false` the coordinators still follow the first. */
export const specsOf = ({ given, spec }: RuleContext) => [given.spec, spec];

/** What lies at a path whose keys have no dots. */
export function at<T>(root: unknown, path: string): T | undefined {
  const keys = path.match(/[^.[\]]+/g) ?? [];
  return keys.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root) as
    T | undefined;
}

/** Compares as JSON, because under jest `isDeepStrictEqual` fails on objects that were made outside the test's VM context. */
export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
