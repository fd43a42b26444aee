import { expect, it } from '@jest/globals';
import { MAX_BACKGROUND_SKIPS, RequestLimiter, type RequestLimits } from './request-limiter.ts';

function setUp(limits: RequestLimits) {
  let now = 0;
  const timers = new Set<{ at: number; callback: () => void }>();
  const limiter = new RequestLimiter(limits, {
    elapsed: () => now,
    after(ms, callback) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  });
  const admitted: string[] = [];
  const enqueue = (name: string, lane?: string, background?: boolean) =>
    limiter.enqueue(() => admitted.push(name), lane, background);
  const advance = (ms: number) => {
    for (const end = now + ms; now < end;) {
      now++;
      for (const timer of timers) if (timer.at <= now && timers.delete(timer)) timer.callback();
    }
  };
  return { limiter, admitted, enqueue, advance, timers };
}

it('bounds what is in flight, and has no rate limit unless asked', () => {
  const { limiter } = setUp({ maxInFlight: 2 });
  expect([limiter.tryAcquire(), limiter.tryAcquire(), limiter.tryAcquire()]).toEqual([true, true, false]);
  for (let i = 0; i < 1000; i++) {
    limiter.release();
    expect(limiter.tryAcquire()).toBe(true);
  }
});

it('serves lanes round-robin, and background requests last', () => {
  const { limiter, admitted, enqueue } = setUp({ maxInFlight: 1 });
  limiter.tryAcquire();
  enqueue('event', 'big', true);
  for (const name of ['big1', 'big2', 'big3']) enqueue(name, 'big');
  enqueue('small', 'small');
  for (let i = 0; i < 5; i++) limiter.release();
  expect(admitted).toEqual(['big1', 'small', 'big2', 'big3', 'event']);
});

it('does not starve background requests', () => {
  const { limiter, admitted, enqueue } = setUp({ maxInFlight: 1 });
  limiter.tryAcquire();
  enqueue('event', '', true);
  for (let i = 0; i < 200; i++) enqueue('pod');
  for (let i = 0; i < 200; i++) limiter.release();
  expect(admitted.indexOf('event')).toBe(MAX_BACKGROUND_SKIPS);
});

it('allows a burst, then the rate', () => {
  const { admitted, enqueue, advance } = setUp({ maxInFlight: 99, qps: 10, burst: 3 });
  advance(5000);
  for (let i = 0; i < 20; i++) enqueue('pod');
  expect(admitted).toHaveLength(3);
  advance(1050);
  expect(admitted).toHaveLength(13);
});

it('needs both a token and a slot', () => {
  const { limiter, admitted, enqueue, advance } = setUp({ maxInFlight: 1, qps: 0.5 });
  for (const name of ['a', 'b', 'c']) enqueue(name);
  advance(9000);
  expect(admitted).toEqual(['a']);
  limiter.release();
  limiter.release();
  expect(admitted).toEqual(['a', 'b']);
  advance(2000);
  expect(admitted).toEqual(['a', 'b', 'c']);
});

it('spends no token on a cancelled request, and leaves no timer', () => {
  const { limiter, admitted, enqueue, advance, timers } = setUp({ maxInFlight: 9, qps: 1 });
  limiter.tryAcquire();
  enqueue('cancelled', 'lane')();
  expect(timers.size).toBe(0);
  advance(1000);
  expect([admitted, limiter.tryAcquire()]).toEqual([[], true]);
});
