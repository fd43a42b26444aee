import { expect, test } from '@jest/globals';
import { eventually } from './eventually.ts';

const fail = (message: string): never => {
  throw new Error(message);
};

test('resolves to the result of the first call that does not throw', async () => {
  let calls = 0;
  expect(await eventually('the third call', () => (++calls < 3 ? fail('too early') : calls))).toBe(3);
});

test('says what it waited for and what the last call threw', async () => {
  let calls = 0;
  const error = await eventually('the pod to run', () => fail(`call ${++calls}`), 50).catch(String);
  expect(error).toBe(
    `Error: Gave up after 0.05 s waiting for the pod to run\nLast seen: Error: call ${calls}`,
  );
});

test('quotes a check that has no description', async () => {
  const phase = 'Pending';
  await expect(eventually(() => expect(phase).toBe('Running'), 1)).rejects.toThrow(
    /waiting for this check to pass: .*expect\(phase\)\.toBe\(.Running.\)\nLast seen: .*Pending/s,
  );
});

test('gives up on a check that never settles', async () => {
  await expect(eventually('an answer', () => new Promise(() => undefined), 1)).rejects.toThrow(
    'waiting for an answer\nLast seen: Error: The check neither returned nor threw',
  );
});

test('reports both waits when one contains another', async () => {
  const inner = () => eventually('the pod', () => fail('no such pod'), 1);
  await expect(eventually('the job', inner, 1)).rejects.toThrow(/for the job.*for the pod.*no such pod/s);
});
