import { parseQuantity } from '@muster/kubernetes-api';
import type { Difference } from '../../compare/diff.fixture.ts';
import { at, kindOf, same, type ShuffleRule } from './context.fixture.ts';

/** Uniffle's operator writes the whole spec back through its Go types. Muster's side must be what the user wrote. */
function respelling(aspect: string, fits: (difference: Difference) => boolean): ShuffleRule {
  return {
    row: 'The spec after a `sync`',
    aspect,
    explains: (difference, { spec, before }) =>
      before !== undefined &&
      kindOf(difference) === 'RemoteShuffleService' &&
      difference.path.startsWith('spec.') &&
      same(difference.ours, at({ spec }, difference.path)) &&
      fits(difference),
  };
}

const ZERO_VALUES: [RegExp, unknown][] = [
  [/\.resources$/, {}],
  [/\.resourceFieldRef\.divisor$/, '0'],
  [/\.autoscaler\.enable$/, false],
  [/\.autoscaler\.hpaSpec\.maxReplicas$/, 0],
  [/\.autoscaler\.hpaSpec\.minReplicas$/, 1],
];

export const SPEC_RULES: ShuffleRule[] = [
  respelling(
    'empty values dropped',
    ({ ours, theirs }) => theirs === undefined && ['', false, [], {}].some((empty) => same(ours, empty)),
  ),
  respelling(
    'zero values added',
    ({ path, ours, theirs }) =>
      ours === undefined && ZERO_VALUES.some(([where, value]) => where.test(path) && same(theirs, value)),
  ),
  respelling(
    'quantities',
    ({ path, ours, theirs }) =>
      /\.(requests\.\w+|limits\.\w+|sizeLimit|averageValue)$/.test(path) &&
      (parseQuantity(ours)?.nanos ?? 'none') === parseQuantity(theirs)?.nanos,
  ),
];
