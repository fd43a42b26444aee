import { expect, test } from '@jest/globals';
import { playRounds } from './rounds.ts';

const contenders = ['a', 'b', 'c'].map((name) => ({
  name,
  isLimit: false,
  prepare: () => Promise.reject(new Error('not played')),
}));
const trial = (seconds: number, fingerprint = 'same') => ({
  sample: { seconds },
  fingerprint,
  kubernetes: '',
});

test('every other round goes backwards, and each contender keeps its own trials', async () => {
  let order = '';
  const entries = await playRounds(contenders, 3, async ({ name }) => trial((order += name).length));
  expect(order).toBe('abccbaabc');
  expect(entries[0]?.trials.map(({ sample }) => sample.seconds)).toEqual([1, 6, 7]);
});

test('contenders that made different objects are not compared', async () => {
  const played = playRounds(contenders, 1, async ({ name }) => trial(1, name === 'c' ? 'other' : 'same'));
  await expect(played).rejects.toThrow('c made other objects than a');
});
