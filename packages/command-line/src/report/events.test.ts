import { expect, it } from '@jest/globals';
import { renderLine } from '../terminal/line.ts';
import { eventLines } from './events.ts';

const NOW = Date.parse('2026-03-01T11:00:00Z');
const event = (pod: string, type: string, reason: string, message: string, minute = 30) => ({
  metadata: {},
  involvedObject: { kind: 'Pod', name: pod },
  lastTimestamp: `2026-03-01T10:${minute}:00Z`,
  ...{ type, reason, message, count: 2 },
});
const rowsOf = (events: Parameters<typeof eventLines>[0]) =>
  eventLines(events, NOW).map((line) => renderLine(line).replace(/ {3,}/g, ' | '));

it('gives one row to the same event of many pods, with the latest message, and keeps other messages apart', () => {
  const many = Array.from({ length: 1000 }, (_, at) =>
    event(`w-${at}`, 'Warning', 'Failed', `no volume on node-${at}`),
  );
  expect(rowsOf([event('w-1', 'Warning', 'Failed', '\x1b[2Jno\nimage', 40), ...many]).slice(2)).toEqual([
    '30m | Warning | Failed | 2000 | pod/w-999 and 999 more | no volume on node-999',
    '20m | Warning | Failed | 2 | pod/w-1 | no image',
  ]);
});

it('keeps an old warning when there are too many rows', () => {
  const normal = Array.from({ length: 30 }, (_, at) => event('w-0', 'Normal', `Reason${at}`, ''));
  const rows = rowsOf([...normal, event('w-0', 'Warning', 'Evicted', '', 10)]);
  expect([rows[2], rows.at(-1)]).toEqual([
    expect.stringContaining('Evicted'),
    expect.stringContaining('11 more rows'),
  ]);
});
