import { expect, test } from '@jest/globals';
import { attemptsOf } from './timeline.ts';

const at = (ms) => new Date(ms).toISOString();
const spans = (job) =>
  attemptsOf({ createdAt: at(1), history: [], ...job }, 100).map(({ number, start, recoveredAt, end }) => [
    number,
    start,
    recoveredAt,
    end,
  ]);

test('a job that has not started has no attempt', () => expect(spans({ attempt: 1 })).toEqual([]));

test('an attempt begins when the one before ended, and recovers first', () => {
  const history = [
    { attempt: 1, at: at(20), recoveredAt: at(25) },
    { attempt: 2, at: at(50) },
  ];
  expect(spans({ attempt: 3, startedAt: at(10), history })).toEqual([
    [1, 10, 10, 20],
    [2, 20, 25, 50],
    [3, 50, 100, 100],
  ]);
});

test('an attempt after a restart in place is drawn as recovering only while its container still waits', () => {
  const history = [20, 50].map((ms, index) => ({ attempt: index + 1, at: at(ms), inPlace: true }));
  const recoveries = (phase) =>
    spans({ attempt: 3, startedAt: at(10), history, time: { phase } }).map(
      ([, start, recoveredAt]) => recoveredAt - start,
    );
  expect([recoveries('running'), recoveries('recovering')]).toEqual([
    [0, 0, 0],
    [0, 0, 50],
  ]);
});

test('no start is made up for an attempt that follows some that are no longer on record', () => {
  const history = [
    { attempt: 1, at: at(20) },
    { attempt: 7, at: at(50) },
  ];
  expect(spans({ attempt: 7, startedAt: at(10), history })).toEqual([
    [1, 10, 10, 20],
    [7, undefined, undefined, 50],
  ]);
});

test('the first attempt of a job that was resumed after a failure is drawn from its creation', () => {
  expect(spans({ attempt: 2, startedAt: at(60), history: [{ attempt: 1, at: at(20) }] })[0]).toEqual([
    1, 1, 1, 20,
  ]);
});
