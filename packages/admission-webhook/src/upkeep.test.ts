import { afterEach, expect, test } from '@jest/globals';
import { ManualClock } from '@muster/controller-runtime';
import { ApiError } from '@muster/kube-client';
import { issue } from './certificates/issue.ts';
import { silent } from './review/request.fixture.ts';
import { FIRST_SETTLE_MS, SETTLE_MS, Upkeep } from './upkeep.ts';

const PERIOD_MS = 10_000;
const START = Date.UTC(2026, 0, 1);
const HOUR_MS = 3_600_000;

async function identity(hours: number) {
  const { ca, ...pair } = await issue({ hosts: ['a'], notBefore: START, notAfter: START + hours * HOUR_MS });
  return { ...pair, bundle: ca };
}
const [old, fresh] = await Promise.all([identity(1), identity(2)]);

let stop: AbortController;
afterEach(() => stop.abort());

function start({ selfIssued = true, failure = undefined as Error | undefined } = {}) {
  stop = new AbortController();
  const clock = new ManualClock(START);
  const world = { held: old, failure, published: '', served: '' };
  const bringUpToDate = async (bundle = '') => {
    if (world.failure) throw world.failure;
    world.published = bundle;
  };
  const upkeep = new Upkeep({
    source: { selfIssued, obtain: async () => world.held },
    registrar: { read: async () => ({ published: [], bringUpToDate }) },
    present: ({ cert }) => (world.served = cert),
    periodMs: PERIOD_MS,
    clock,
    log: silent,
  });
  return { world, clock, upkeep, ended: upkeep.run(stop.signal).catch((error: unknown) => error) };
}

test('it is ready only once its CA has been published for a while', async () => {
  const { world, clock, upkeep } = start();
  await clock.advance(FIRST_SETTLE_MS - 1);
  expect(world.published).toBe(old.bundle);
  expect(upkeep.readiness()).toContain('waiting');
  await clock.advance(1);
  expect(upkeep.readiness()).toBeUndefined();
});

test('a new certificate is served only after its CA has been published for a while', async () => {
  const { world, clock } = start();
  await clock.advance(FIRST_SETTLE_MS);
  world.held = fresh;
  await clock.advance(PERIOD_MS + SETTLE_MS - 1);
  expect(world).toMatchObject({ published: fresh.bundle, served: old.cert });
  await clock.advance(1);
  expect(world.served).toBe(fresh.cert);
});

test('while nothing can be published it serves the old certificate, and is ready until that ends', async () => {
  const { world, clock, upkeep } = start();
  await clock.advance(FIRST_SETTLE_MS);
  Object.assign(world, { held: fresh, failure: new Error('no route') });
  await clock.advance(HOUR_MS / 2);
  expect([world.served, upkeep.readiness()]).toEqual([old.cert, undefined]);
  await clock.advance(HOUR_MS / 2);
  expect(upkeep.readiness()).toBe('the certificate has expired: no route');
});

test('new files are served even if the registration cannot be written', async () => {
  const { world, clock } = start({ selfIssued: false });
  await clock.advance(FIRST_SETTLE_MS);
  Object.assign(world, { held: fresh, failure: new ApiError(403, 'Forbidden', 'no') });
  await clock.advance(2 * PERIOD_MS);
  expect(world.served).toBe(fresh.cert);
});

test('a start outlasts an unreachable API server and a lost race', async () => {
  const { world, clock, upkeep } = start({ failure: new Error('no route') });
  await clock.advance(10 * PERIOD_MS);
  expect([world.served, upkeep.readiness()]).toEqual(['', 'no route']);
  world.failure = new ApiError(409, 'AlreadyExists', 'taken');
  await clock.advance(PERIOD_MS);
  world.failure = undefined;
  await clock.advance(PERIOD_MS);
  expect(upkeep.readiness()).toBeUndefined();
});

test('a start ends when a right stays missing', async () => {
  const { clock, ended } = start({ failure: new ApiError(403, 'Forbidden', 'may not update') });
  await clock.advance(PERIOD_MS);
  expect(await ended).toMatchObject({ name: 'ConfigError', message: 'cannot start: may not update' });
});
