import { expect, it } from '@jest/globals';
import { renderLine } from '../terminal/line.ts';
import { lastOutputLines } from './last-output.ts';

const NOW = Date.parse('2026-03-01T10:30:00Z');
const wrote = (index, seconds, text) => ({
  pod: `w-${index}`,
  type: 'worker',
  index,
  at: new Date(NOW - seconds * 1000).toISOString(),
  text,
});
const shown = (replicas, total = replicas.length) =>
  lastOutputLines({ total, replicas }, NOW)
    .slice(1)
    .map((line) => renderLine(line));

it('shows which rank of a small job is behind', () => {
  expect(
    shown([wrote(0, 2, 'step 4'), wrote(1, 4, 'step 4'), wrote(2, 9, 'step 3'), { type: 'ps', index: 0 }]),
  ).toEqual([
    'Last output',
    '  worker 0-1   2s to 4s ago         | step 4',
    '  worker 2     9s ago               | step 3',
    '  ps 0         nothing in the log',
  ]);
});

it('groups lines that differ in their numbers, and keeps a long silence apart', () => {
  const replicas = Array.from({ length: 32 }, (_, n) => wrote(n, n === 7 ? 900 : 3, `rank ${n} step 9`));
  expect(shown(replicas, 1000)).toEqual([
    'Last output (32 of 1000 replicas read)',
    '  worker 0-6,8-31   3s ago    | rank 0 step 9',
    '  worker 7          15m ago   | rank 7 step 9',
  ]);
});

it('stays short if every line is different, and keeps the longest silence', () => {
  const lines = shown(Array.from({ length: 32 }, (_, n) => wrote(n, n, 'x'.repeat(n + 1))));
  expect(lines).toHaveLength(7);
  expect(lines.slice(-2)).toEqual([
    expect.stringContaining('worker 31 '),
    '  and 27 replicas with other lines',
  ]);
});
