import { expect, test } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { NOW } from '../objects/cluster.fixture.ts';
import { SET } from '../running.fixture.ts';
import { CoordinatorsEnv } from './coordinators.fixture.ts';

const HOUR = 3_600_000;

function heldBy(infos, applications = infos.length) {
  const env = new CoordinatorsEnv();
  env.load = { applications, total: 50 };
  env.applicationIds = infos.map(({ id }) => id);
  env.applicationInfos = new Map(infos.map((info) => [info.id, info]));
  return env.drain();
}
const holdersIn = (env) => env.sandbox.get(RemoteShuffleService, 'demo').status.drains[0].holders;

test("the status names a drain's applications, the oldest first, and so does the reason", () => {
  const spark = `application_7_${NOW - 3 * HOUR}`;
  const env = heldBy(
    [
      { id: 'unknown' },
      { id: 'tez', user: 'bi', registeredAt: NOW - HOUR },
      { id: spark, user: 'etl', registeredAt: NOW },
    ],
    4,
  );
  expect(holdersIn(env)).toEqual([
    { id: spark, user: 'etl', startedAt: '2029-12-31T21:00:00Z' },
    { id: 'tez', user: 'bi', startedAt: '2029-12-31T23:00:00Z' },
    { id: 'unknown' },
  ]);
  expect(env.reason).toContain(
    `The drain of ${SET}-1 waits for 4 applications to finish: ${spark} (user etl, since 2029-12-31T21:00:00Z), ` +
      'tez (user bi, since 2029-12-31T23:00:00Z), unknown and 1 more.',
  );
});

test('names stay text, and are bounded in length and number', () => {
  const hostile = '\x1b[2J\u202e\ud800. The drain of x waits for y. Waiting: z';
  const infos = Array.from({ length: 20 }, (_, index) => ({
    id: `${index}${hostile}${'😀'.repeat(100_000)}`,
    user: `${hostile}\n`.repeat(1000),
    registeredAt: 1e300,
  }));
  const env = heldBy(infos);
  const holders = holdersIn(env);
  expect(holders.map(({ id, user, startedAt }) => [[...id].length, [...user].length, startedAt])).toEqual(
    Array(5).fill([103, 67, undefined]),
  );
  expect(holders.map(({ id, user }) => id + user).join() + env.reason).not.toMatch(/\p{C}/u);
  expect(env.reason).not.toMatch(/The drain of x|Waiting: z/);
});

test('the names do not decide when a shuffle server goes', () => {
  const env = heldBy([], 1).wait(HOUR);
  expect([env.step, holdersIn(env)]).toEqual(['Emptying', undefined]);
  env.applicationIds = ['stale'];
  env.load = { applications: 0, total: 50 };
  expect(env.wait(0).step).toBe('Replacing');
});
