import { expect, test } from '@jest/globals';
import { ManualClock } from '@muster/controller-runtime';
import { SharedReads } from './shared-reads.ts';

function setUp() {
  const clock = new ManualClock();
  const reads = new SharedReads<number>(clock, { minMs: 2000, maxMs: 15_000 });
  let count = 0;
  return { clock, reads, get: (source: string, key = 'job') => reads.get(key, source, async () => ++count) };
}

test('a change is read only once the shortest lifetime is over', async () => {
  const { clock, get } = setUp();
  expect([await get('v1'), await get('v2'), await get('v2', 'other job')]).toEqual([1, 1, 2]);
  await clock.advance(2000);
  expect(await get('v2')).toBe(3);
});

test('what has not changed is read again only after the longest lifetime', async () => {
  const { clock, get } = setUp();
  await get('v1');
  await clock.advance(14_999);
  expect(await get('v1')).toBe(1);
  await clock.advance(1);
  expect(await get('v1')).toBe(2);
});

test('a slow read is never joined by a second one', async () => {
  const { clock, reads, get } = setUp();
  const slow = reads.get('job', 'v1', () => new Promise(() => undefined));
  await clock.advance(60_000);
  expect(get('v2')).toBe(slow);
});

test('a failure is shared too, and is retried later', async () => {
  const { clock, reads, get } = setUp();
  await expect(reads.get('job', 'v1', () => Promise.reject(new Error('no answer')))).rejects.toThrow();
  await expect(get('v1')).rejects.toThrow('no answer');
  await clock.advance(2000);
  expect(await get('v1')).toBe(1);
});
