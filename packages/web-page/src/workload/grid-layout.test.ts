import { expect, test } from '@jest/globals';
import { move, rowsOf } from './grid-layout.ts';

const workers = Array.from({ length: 25 }, (_, index) => ({ type: 'worker', index }));
const rows = rowsOf([{ type: 'master', index: 0 }, ...workers], 10).map((row) =>
  row.map(({ type, index }) => `${type}-${index}`),
);

test('each replica type, and each multiple of the width, begins a row', () => {
  expect(rows.map(([first]) => first)).toEqual(['master-0', 'worker-0', 'worker-10', 'worker-20']);
});

test.each([
  ['worker-9', 'ArrowRight', 'worker-10'],
  ['worker-0', 'ArrowLeft', 'master-0'],
  ['master-0', 'ArrowLeft', 'master-0'],
  ['worker-3', 'ArrowDown', 'worker-13'],
  ['worker-18', 'ArrowDown', 'worker-24'],
  ['worker-7', 'ArrowUp', 'master-0'],
  ['worker-2', 'PageDown', 'worker-22'],
  ['worker-13', 'End', 'worker-19'],
  ['worker-13', 'Tab', undefined],
])('from %s, %s leads to %s', (from, key, to) => expect(move(rows, from, key)).toBe(to));
