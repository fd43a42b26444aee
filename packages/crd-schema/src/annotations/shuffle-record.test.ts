import { expect, test } from '@jest/globals';
import { mayHoldData } from '../shuffle/server-pod.ts';
import { isDrained, shuffleRecord } from './shuffle-record.ts';

const drain = {
  pod: 's-2',
  uid: 'p',
  key: 'r/s-2/10.0.0.7:19997',
  cause: 'Upgrade',
  step: 'Drained',
  startedAt: 1,
  ids: ['10.0.0.7-19997'],
  quiet: { total: 3, since: 2 },
  drainedAt: 3,
  toNewest: true,
};
const first = {
  version: 1,
  uid: 'u',
  revision: 2,
  drains: [drain],
  upgrade: { generation: 4, type: 'FullRestart', chosen: ['p'] },
  synced: { replicas: 3 },
};

test('reads the first format, which must stay readable', () => {
  const { record } = shuffleRecord.parse(JSON.stringify(first), 'u');
  expect(JSON.parse(shuffleRecord.format(record))).toEqual(first);
  expect([isDrained(record, 'p'), isDrained(record, 'successor')]).toEqual([true, false]);
});

test.each([{ ids: ['a\nb'] }, { step: 'Gone' }, { startedAt: 1e18 }])(
  'a drain with %j makes the record damaged',
  (change) => {
    expect(
      shuffleRecord.parse(JSON.stringify({ ...first, drains: [{ ...drain, ...change }] }), 'u').kind,
    ).toBe('damaged');
  },
);

test.each([
  ['Running', { running: {} }, true],
  ['Running', undefined, true],
  ['Unknown', undefined, true],
  ['Pending', { running: {} }, true],
  ['Pending', undefined, false],
  ['Running', { waiting: {} }, false],
  ['Running', { terminated: {} }, false],
  ['Failed', { running: {} }, false],
])('a %s pod whose server is %j may hold data: %s', (phase, state, expected) => {
  const containerStatuses = [
    { name: 'sidecar', state: { waiting: {} } },
    { name: 'rss-shuffle-server', state },
  ];
  expect(mayHoldData({ status: { phase, containerStatuses } })).toBe(expected);
});

test('a server that was let go for not running is not drained once it runs', () => {
  const { record } = shuffleRecord.parse(
    JSON.stringify({ ...first, drains: [{ ...drain, stopped: true }] }),
    'u',
  );
  expect(isDrained(record, 'p')).toBe(false);
});
