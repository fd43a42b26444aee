import { expect, test } from '@jest/globals';
import { bound, ratio } from './target.ts';
import { resultsOf, type Series } from './results.ts';

const series = (name: string, seconds: number[], peaks: number[] = []): Series => ({
  name,
  isBaseline: name !== 'muster',
  samples: seconds.map((each, round) => ({ seconds: each, peakMiB: peaks[round] })),
});
const work = { name: 'large-job', title: '', targets: [ratio('seconds', 1.5), bound('peakMiB', 150)] };
const results = (...all: Series[]) => resultsOf(work, all);
const outcomes = (...all: Series[]) => results(...all).targets.map(({ outcome }) => outcome);

test('a measure has its median, its extremes and its ratio to the baseline', () => {
  const { contenders } = results(series('muster', [10, 2, 4, 3]), series('bare', [2, 2, 1, 9]));
  expect(contenders[0]?.measures.seconds).toEqual({
    median: 3.5,
    lowest: 2,
    highest: 10,
    values: [10, 2, 4, 3],
    ratio: 1.75,
  });
});

test('the baseline is the bare client with the best median, not the one with the best single round', () => {
  const all = [series('muster', [1, 1, 1]), series('erratic', [0.5, 4, 4]), series('steady', [2, 2, 2])];
  expect(results(...all).limit).toBe('steady');
});

test('a target holds at its bound and is missed just past it', () => {
  expect(outcomes(series('muster', [3], [150]), series('bare', [2]))).toEqual(['holds', 'holds']);
  expect(outcomes(series('muster', [3.01], [150.1]), series('bare', [2]))).toEqual(['missed', 'missed']);
});

test('one round over the memory bound misses the target', () => {
  expect(outcomes(series('muster', [1, 1, 1], [90, 160, 90]), series('bare', [1, 1, 1]))[1]).toBe('missed');
});

test('a measure that any round lacks is not measured', () => {
  expect(outcomes(series('muster', [1, 1], [90]), series('bare', [1, 1]))).toEqual(['holds', 'not measured']);
});

test('there is no ratio to a baseline of zero', () => {
  expect(results(series('muster', [1]), series('bare', [0])).contenders[0]?.measures.seconds).toMatchObject({
    median: 1,
    ratio: undefined,
  });
});

test('a target against another contender compares the medians, and is not measured without that contender', () => {
  const versus = { ...work, targets: [ratio('seconds', 1 / 2, 'other')] };
  const checked = (...all: Series[]) => resultsOf(versus, [series('muster', [2]), ...all]).targets[0];
  expect(checked(series('other', [4]), series('bare', [1]))).toMatchObject({ value: 0.5, outcome: 'holds' });
  expect(checked(series('other', [3.9]))?.outcome).toBe('missed');
  expect(checked(series('bare', [9]))?.outcome).toBe('not measured');
});
