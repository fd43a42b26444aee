import { expect, it } from '@jest/globals';
import { BACKGROUND_PATIENCE, Gate, type GateLimits } from './gate.ts';

function setUp(limits: GateLimits) {
  let now = 0;
  const timers = new Set<{ at: number; callback: () => void }>();
  const gate = new Gate(limits, {
    elapsed: () => now,
    after(ms, callback) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  });
  const admitted: string[] = [];
  const ask = (name: string, lane?: string, background?: boolean) =>
    gate.enqueue(() => admitted.push(name), lane, background);
  const pass = (ms: number) => {
    for (const end = now + ms; now < end;) {
      now++;
      for (const timer of timers) if (timer.at <= now && timers.delete(timer)) timer.callback();
    }
  };
  return { gate, admitted, ask, pass, timers };
}

it('bounds what is in flight, and has no rate limit unless asked', () => {
  const { gate } = setUp({ maxInFlight: 2 });
  expect([gate.tryEnter(), gate.tryEnter(), gate.tryEnter()]).toEqual([true, true, false]);
  for (let i = 0; i < 1000; i++) {
    gate.leave();
    expect(gate.tryEnter()).toBe(true);
  }
});

it('serves lanes in turn, and the background last', () => {
  const { gate, admitted, ask } = setUp({ maxInFlight: 1 });
  gate.tryEnter();
  ask('event', 'big', true);
  for (const name of ['big1', 'big2', 'big3']) ask(name, 'big');
  ask('small', 'small');
  for (let i = 0; i < 5; i++) gate.leave();
  expect(admitted).toEqual(['big1', 'small', 'big2', 'big3', 'event']);
});

it('does not starve the background', () => {
  const { gate, admitted, ask } = setUp({ maxInFlight: 1 });
  gate.tryEnter();
  ask('event', '', true);
  for (let i = 0; i < 200; i++) ask('pod');
  for (let i = 0; i < 200; i++) gate.leave();
  expect(admitted.indexOf('event')).toBe(BACKGROUND_PATIENCE);
});

it('allows a burst, then the rate', () => {
  const { admitted, ask, pass } = setUp({ maxInFlight: 99, qps: 10, burst: 3 });
  pass(5000);
  for (let i = 0; i < 20; i++) ask('pod');
  expect(admitted).toHaveLength(3);
  pass(1050);
  expect(admitted).toHaveLength(13);
});

it('needs both a token and a slot', () => {
  const { gate, admitted, ask, pass } = setUp({ maxInFlight: 1, qps: 0.5 });
  for (const name of ['a', 'b', 'c']) ask(name);
  pass(9000);
  expect(admitted).toEqual(['a']);
  gate.leave();
  gate.leave();
  expect(admitted).toEqual(['a', 'b']);
  pass(2000);
  expect(admitted).toEqual(['a', 'b', 'c']);
});

it('spends nothing on a request that gave up, and leaves no timer', () => {
  const { gate, admitted, ask, pass, timers } = setUp({ maxInFlight: 9, qps: 1 });
  gate.tryEnter();
  ask('quitter', 'lane')();
  expect(timers.size).toBe(0);
  pass(1000);
  expect([admitted, gate.tryEnter()]).toEqual([[], true]);
});
