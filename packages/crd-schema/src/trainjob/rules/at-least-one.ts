import type { Selector } from '../../schema/open-api-schema.ts';
import { rule, type Rule } from '../../validation/rule.ts';

/** A rule and not a `minimum`, so that the error can give the fix. */
export function atLeastOne(at: Selector): Rule {
  return rule<number>({
    at,
    type: 'Invalid',
    message: 'must be at least 1; leave it out for the default',
    always: { cel: (value) => `${value} >= 1`, holds: (value) => value >= 1 },
  });
}
