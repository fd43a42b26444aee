import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { run } from './run.ts';
import { spawnChild } from './spawn-child.ts';

test('killing a program also ends its children', async () => {
  const { child, kill } = spawnChild(['sh', '-c', 'sleep 3600 & echo started >&2; wait'], {
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  if (!child.stdout || !child.stderr) throw new Error('no pipes');
  // The child holds stdout open for as long as it lives.
  const closed = text(child.stdout);
  await once(child.stderr, 'data');
  expect(await kill()).toEqual({ code: null, signal: 'SIGKILL' });
  expect(await closed).toBe('');
});

test('a program gets its input, and its failure carries its stderr', async () => {
  expect(await run(['cat'], { input: 'in' })).toBe('in');
  await expect(run(['sh', '-c', 'echo why >&2; exit 4'])).rejects.toThrow('sh exited with code 4: why');
});
