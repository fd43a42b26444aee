import { expect, test } from '@jest/globals';
import { runRounds } from './rounds.ts';

const entries = ['a', 'b', 'c'].map((name) => ({
  name,
  isBaseline: false,
  run: () => Promise.reject(new Error('not run')),
}));
const trial = (seconds: number, fingerprint = 'same', output = 'ours') => ({
  sample: { seconds },
  stored: { output, fingerprint },
});

test('every other round goes backwards, and each contender keeps its own trials', async () => {
  let order = '';
  const series = await runRounds(entries, 3, async ({ name }) => trial((order += name).length));
  expect(order).toBe('abccbaabc');
  expect(series[0]?.samples.map(({ seconds }) => seconds)).toEqual([1, 6, 7]);
});

test('a slow contender is skipped in the later rounds', async () => {
  let order = '';
  const some = entries.map((entry) => (entry.name === 'b' ? { ...entry, maxRounds: 1 } : entry));
  await runRounds(some, 2, async ({ name }) => trial((order += name).length));
  expect(order).toBe('abcca');
});

test('contenders that made different objects are not compared', async () => {
  const result = runRounds(entries, 1, async ({ name }) => trial(1, name === 'c' ? 'other' : 'same'));
  await expect(result).rejects.toThrow('c made other objects than a');
});

test("another operator's objects are compared only with its own", async () => {
  const result = runRounds(entries, 1, async ({ name }) =>
    name === 'a' ? trial(1) : trial(1, name, 'theirs'),
  );
  await expect(result).rejects.toThrow('c made other objects than b');
});
