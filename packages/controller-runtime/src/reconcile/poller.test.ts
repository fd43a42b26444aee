import { expect, test } from '@jest/globals';
import { ConfigMaps } from '@muster/kube-client';
import { sleep } from '../clock.ts';
import { TestEnv } from './test-env.fixture.ts';

function polling(read) {
  const seen = [];
  const probe = { read: (target, context) => read(target, context, env) };
  const wants = { target: 'a' };
  const env = new TestEnv(({ metadata: { name } }, observed) => {
    seen.push([name, observed.pollResult(probe, 'key')?.value]);
    return {
      polls: wants.target
        ? [
            {
              key: 'key',
              probe,
              target: `${name} ${wants.target}`,
              everyMs: 100,
              backOff: wants.backOff,
              ...wants.more,
            },
          ]
        : [],
    };
  });
  env.owner();
  return { env, seen, wants };
}

test('each result brings a reconcile, until no plan asks for the poll', async () => {
  let reads = 0;
  const { env, seen, wants } = polling(async () => ++reads);
  await env.clock.advance(150);
  wants.target = undefined;
  await env.clock.advance(1000);
  expect([seen.map(([, value]) => value), env.clock.pending]).toEqual([[undefined, 1, 2, 3], 0]);
});

test.each([
  [false, 'owner b'],
  [true, 'owner a, owner b'],
])('with keepsResult %s, the first read of a new target gives %s', async (keepsResult, value) => {
  const { env, seen, wants } = polling(async (target, { previous }) =>
    previous ? `${previous}, ${target}` : target,
  );
  wants.more = { keepsResult };
  await env.clock.advance(0);
  wants.target = 'b';
  env.touch(ConfigMaps, 'owner');
  await env.clock.advance(0);
  expect(seen.at(-1)).toEqual(['owner', value]);
});

test("a slow poll holds up neither its owner's reconciles nor another's results", async () => {
  const { env, seen } = polling((target) =>
    target.startsWith('owner') ? new Promise(() => undefined) : Promise.resolve('quick'),
  );
  env.owner('other');
  await env.clock.advance(0);
  env.touch(ConfigMaps, 'owner');
  await env.clock.advance(0);
  expect(seen).toEqual([
    ['owner', undefined],
    ['other', undefined],
    ['other', 'quick'],
    ['owner', undefined],
  ]);
});

test('an answer about an earlier target is never shown', async () => {
  const { env, seen, wants } = polling(async (target, _, { clock }) => (await sleep(clock, 50), target));
  await env.clock.advance(10);
  wants.target = 'b';
  env.touch(ConfigMaps, 'owner');
  await env.clock.advance(60);
  expect(seen.map(([, value]) => value)).toEqual([undefined, undefined, 'owner b']);
});

test('a poll that rejects leaves no result, and polls end with their owner', async () => {
  let reads = 0;
  const { env, seen } = polling(async () => (++reads === 1 ? 'good' : Promise.reject(new Error('bug'))));
  await env.clock.advance(100);
  env.remove(ConfigMaps, 'owner');
  await env.clock.advance(1000);
  expect([seen.map(([, value]) => value), reads, env.warnings.length]).toEqual([
    [undefined, 'good', undefined],
    2,
    1,
  ]);
});

test.each([
  [undefined, 20_000],
  [3000, 3000],
])(
  'with a maxMs of %s, a poll slows to one read in %i ms, until its owner waits for something else',
  async (maxMs, longestMs) => {
    const times = [];
    const { env, seen, wants } = polling(async (_target, _context, { clock }) => times.push(clock.elapsed()));
    const lastPause = () => Math.round(times.at(-1) - times.at(-2));
    wants.backOff = { waitingFor: 'one thing', maxMs };
    await env.clock.advance(1000);
    expect(lastPause()).toBe(100);
    await env.clock.advance(300_000);
    expect(lastPause()).toBe(longestMs);

    const reads = times.length;
    wants.backOff = { waitingFor: 'another', maxMs };
    env.touch(ConfigMaps, 'owner');
    await env.clock.advance(300);
    expect([times.length - reads >= 3, lastPause()]).toEqual([true, 100]);
    expect(seen.filter(([, value]) => value === undefined)).toHaveLength(1);
  },
);

test('the results of many polls share a reconcile, which sees all of them', async () => {
  const keys = Array.from({ length: 50 }, (_, index) => String(index));
  const probe = { read: (index) => sleep(env.clock, 10 * index).then(() => 'read') };
  const seen = [];
  const env = new TestEnv((_, observed) => {
    seen.push(keys.filter((key) => observed.pollResult(probe, key)).length);
    return { polls: keys.map((key) => ({ key, probe, target: Number(key), everyMs: 60_000 })) };
  });
  env.owner();
  await env.clock.advance(2000);
  expect(seen).toEqual([0, 50]);
});
