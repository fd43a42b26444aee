import { expect, test } from '@jest/globals';
import { chart } from './chart.ts';
import { resultsOf } from './results.ts';

test('bars are in proportion, and names are escaped', () => {
  const series = (name: string, seconds: number) => ({ name, isBaseline: false, samples: [{ seconds }] });
  const results = resultsOf(
    { name: 'x', title: 'A & B', targets: [] },
    [series('<a>', 1), series('b', 4)],
    ['seconds'],
  );
  const svg = chart([results]);
  const lengths = [...svg.matchAll(/M(\d+) \d+H([\d.]+)" stroke="#\w+" stroke-width/g)].map(
    ([, from, to]) => Number(to) - Number(from),
  );
  expect(lengths).toEqual([107.5, 430]);
  expect(svg).toContain('A &#38; B (time, s)');
  expect(svg).toContain('>&#60;a></text>');
});
