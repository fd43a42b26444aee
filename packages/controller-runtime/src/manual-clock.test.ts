import { expect, it } from '@jest/globals';
import { sleep } from './clock.ts';
import { ManualClock } from './manual-clock.ts';

it('fires timers by due time, then by age, each at its own time', async () => {
  const clock = new ManualClock(1000);
  const fired: string[] = [];
  const note = (name: string) => () => fired.push(`${name}@${clock.now()}`);
  clock.after(20, note('b'));
  clock.after(20, note('c'));
  clock.after(10, note('a'));
  clock.after(15, note('cancelled'))();
  clock.after(31, note('late'));
  await clock.advance(30);
  expect(fired).toEqual(['a@1010', 'b@1020', 'c@1020']);
  expect([clock.elapsed(), clock.pending]).toEqual([30, 1]);
});

it('follows a chain of sleeps within one advance', async () => {
  const clock = new ManualClock();
  const woke: number[] = [];
  void (async () => {
    for (;;) woke.push(await sleep(clock, 10).then(() => clock.elapsed()));
  })();
  await clock.advance(35);
  expect(woke).toEqual([10, 20, 30]);
});

it('fires nothing in a jump, and never goes back to fire it later', async () => {
  const clock = new ManualClock();
  const fired: number[] = [];
  clock.after(10, () => fired.push(clock.elapsed()));
  clock.jump(50);
  expect(fired).toEqual([]);
  await clock.advance(0);
  expect(fired).toEqual([50]);
  await expect(clock.advance(-1)).rejects.toThrow(RangeError);
});
