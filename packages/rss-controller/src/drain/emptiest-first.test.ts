import { describe, expect, test } from '@jest/globals';
import { DrainEnv } from './drain.fixture.ts';

/** Twice the expiry. */
const PATIENCE = 120_000;

/** An upgrade of the shuffle servers s-0, s-1 and s-2, with these numbers of applications. */
function upgrading(counts, release = '0.10') {
  const env = new DrainEnv(release);
  env.emptiestFirst = {};
  counts.forEach((count, ordinal) => setApplications(env.want(`s-${ordinal}`), ordinal, count));
  return env;
}

function setApplications(env, ordinal, applications) {
  env.loads.set(`s-${ordinal}`, { applications, total: 5 });
  return env;
}

test.each([
  [
    [2, 0, 1],
    ['s-1', 's-2'],
  ],
  [
    [0, 3, 3],
    ['s-0', 's-2'],
  ],
  [
    [1, 1, 1],
    ['s-2', 's-1'],
  ],
])('with %j applications, two drains begin with %j', (counts, pods) => {
  const env = upgrading(counts);
  env.overrides.maxDraining = 2;
  expect(env.reconcile().drains.map(({ pod }) => pod)).toEqual(pods);
});

test('an eviction still goes first, however busy its shuffle server is', () => {
  expect(upgrading([9, 0, 0]).want('s-0', 'Eviction').reconcile().steps).toEqual(['s-0 Excluding']);
});

test('where the coordinators give no numbers, the first drain waits for the survey and follows it', () => {
  const env = upgrading([0, 0, 0], '0.9');
  expect([env.reconcile().steps, env.outcome.queued.length]).toEqual([[], 3]);
  env.emptiestFirst.survey = {
    applications: new Map([
      ['10.0.0.0', 1],
      ['10.0.0.1', 4],
    ]),
  };
  expect(env.reconcile().steps).toEqual(['s-0 Excluding']);
});

test('a coordinator that fails does not keep the first drain from starting and naming it', () => {
  const env = upgrading([0, 0, 0]);
  env.overrides.coordinators = { waitingFor: 'coordinator a: it refuses connections' };
  expect([env.reconcile().steps, env.waitingFor]).toEqual([
    ['s-2 Identifying'],
    'coordinator a: it refuses connections',
  ]);
});

describe('a drain that a long application holds', () => {
  const held = () => upgrading([2, 2, 1]).settle();

  test('goes on while no shuffle server is idle', () => {
    expect(held().settle(100 * PATIENCE).steps).toEqual(['s-2 Emptying']);
  });

  test('makes way for an idle one, but only once its own is offered again', () => {
    const env = setApplications(held(), 0, 0);
    expect(env.reconcile(PATIENCE - 1).steps).toEqual(['s-2 Emptying']);
    expect([env.reconcile(1).steps, env.file]).toEqual([['s-2 Readmitting'], []]);
    expect(env.loadFile('a').reconcile().reconcile().steps).toEqual(['s-2 Readmitting']);
    expect(env.settle().steps).toEqual(['s-0 Emptying']);
  });

  test('gets twice as long each time that the idle one is busy again too soon, so that its deadline passes', () => {
    const env = held();
    env.overrides.deadlineMs = 5 * 60_000;
    const afterFalseHope = (ms) => {
      const { steps } = setApplications(env, 0, 0).reconcile(ms);
      setApplications(env, 0, 2).settle();
      return steps;
    };
    expect([1, 1, 1, 2].map((times) => afterFalseHope(times * PATIENCE))).toEqual([
      ['s-2 Readmitting'],
      ['s-2 Emptying'],
      ['s-2 Readmitting'],
      ['s-2 Emptying'],
    ]);
    expect([setApplications(env, 0, 0).reconcile(60_000).toDelete, env.postponements]).toEqual([
      ['s-2 Deadline'],
      undefined,
    ]);
  });

  test('is not postponed if it is an eviction', () => {
    const env = setApplications(held(), 0, 0).want('s-2', 'Eviction');
    expect(env.settle(PATIENCE).steps).toEqual(['s-2 Emptying']);
  });

  test('starts again at once if it is evicted while it is being postponed', () => {
    const env = setApplications(held(), 0, 0).reconcile(PATIENCE).want('s-2', 'Eviction').settle();
    expect(env.drains).toEqual([expect.not.objectContaining({ postponed: true })]);
    expect(env.steps).toEqual(['s-2 Emptying']);
  });

  test('is one of only as many to be postponed as there are idle shuffle servers', () => {
    const env = upgrading([3, 2, 1]);
    env.overrides.maxDraining = 2;
    setApplications(env.settle(), 0, 0).reconcile(PATIENCE).reconcile();
    expect(env.steps.sort()).toEqual(['s-1 Readmitting', 's-2 Emptying']);
  });
});
