import { expect, test } from '@jest/globals';
import { openLoop } from './open-loop.ts';

const pace = { perSecond: 1000, count: 5, signal: new AbortController().signal };

test('every request is sent although none has been answered', async () => {
  const waiting: (() => void)[] = [];
  const send = () =>
    new Promise<void>((answer) => {
      if (waiting.push(answer) === pace.count) for (const each of waiting) each();
    });
  expect(await openLoop(send, pace)).toHaveLength(pace.count);
});

test('a wrong answer ends the run', async () => {
  await expect(openLoop(() => Promise.reject(new Error('wrong')), { ...pace, count: 1e9 })).rejects.toThrow(
    'wrong',
  );
});
