import { expect, test } from '@jest/globals';
import { seriesIn, sumOf } from './metrics.ts';

const PAGE =
  '# HELP a_total 7\na_total{code="200",path="x} 9"} 3\na_total{code="404"} 1.5e+01\na_total_more 100\n';

test('a metric is the sum of its own series, and a comment is not a series', () => {
  expect(seriesIn(PAGE)).toHaveLength(3);
  expect(sumOf(PAGE, 'a_total')).toBe(18);
});
