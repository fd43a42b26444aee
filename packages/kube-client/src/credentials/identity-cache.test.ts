import { expect, it } from '@jest/globals';
import type { Identity } from './types.ts';
import { IdentityCache } from './identity-cache.ts';

function setUp(lifetimeMs?: number) {
  const state = { now: 0, loads: 0, broken: false };
  const load = async (): Promise<Identity> => {
    state.loads++;
    if (state.broken) throw new Error('broken');
    return { headers: { n: String(state.loads) }, expiresAt: lifetimeMs && state.now + lifetimeMs };
  };
  const cache = new IdentityCache(load, () => state.now);
  const at = async (now: number) => {
    state.now = now;
    return (await cache.current()).headers['n'];
  };
  return { state, cache, at };
}

it('shares one load between requests, and rereads files after a minute', async () => {
  const { at } = setUp();
  expect(await Promise.all([at(0), at(0), at(0)])).toEqual(['1', '1', '1']);
  expect([await at(59_000), await at(61_000)]).toEqual(['1', '2']);
});

it('renews ahead of expiry, without making a request wait', async () => {
  const { at } = setUp(600_000);
  expect([await at(0), await at(560_000), await at(580_000)]).toEqual(['1', '1', '1']);
  expect(await at(580_001)).toBe('2');
});

it('does not run a plugin per request when its credentials come expired', async () => {
  const { at } = setUp(-1);
  expect([await at(0), await at(1), await at(6000)]).toEqual(['1', '1', '2']);
});

it('keeps a credential with no expiry until it is refused, and then paces renewals', async () => {
  const { at, cache } = setUp(Infinity);
  const first = await cache.current();
  expect([await at(1e9), cache.invalidate(first), await at(1e9)]).toEqual(['1', true, '2']);
  expect([cache.invalidate(first), cache.invalidate(await cache.current()), await at(1e9)]).toEqual([
    true,
    false,
    '2',
  ]);
});

it('keeps the last token while its file cannot be read', async () => {
  const { at, state } = setUp();
  await at(0);
  state.broken = true;
  expect(await at(61_000)).toBe('1');
});

it('remembers a failure for a while, then recovers', async () => {
  const { at, state } = setUp();
  state.broken = true;
  await expect(at(0)).rejects.toThrow('broken');
  state.broken = false;
  await expect(at(1000)).rejects.toThrow('broken');
  expect(await at(6000)).toBe('2');
});
