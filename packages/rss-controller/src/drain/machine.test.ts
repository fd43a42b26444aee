import { describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import fc from 'fast-check';
import { coordinatorViewsOf } from './coordinator-views.ts';
import { DrainEnv, FORCED, ID, NOT_RUNNING, runningSince, START } from './drain.fixture.ts';

const QUIET = 31_000;
const busy = { applications: 2, total: 5 };
const emptying = (cause, release) => new DrainEnv(release).want('s-2', cause).settle();
const drained = (cause) => emptying(cause).reconcile(QUIET);

describe.each([
  ['0.8', '10.0.0.2-19997'],
  ['0.9', '10.0.0.2-19997'],
  ['0.10', ID],
])('on release %s', (release, id) => {
  test('a drain takes every step in order', () => {
    const env = new DrainEnv(release).want('s-2');
    expect([env.reconcile().steps, env.file]).toEqual([['s-2 Excluding'], [id]]);
    expect([env.loadFile('a').reconcile(600_000).steps, env.waitingFor]).toEqual([
      ['s-2 Excluding'],
      'coordinator b to load the exclude file',
    ]);
    expect(env.loadFile('b').reconcile().steps).toEqual(['s-2 Emptying']);
    expect([env.reconcile(QUIET - 1).toDelete, env.reconcile(1).toDelete]).toEqual([[], ['s-2 Empty']]);

    // The old registration lingers under the same id.
    env.heartbeats.set('s-2', env.now);
    env.replace('s-2').settle(20_000);
    expect([env.steps, env.file, env.waitingFor]).toEqual([
      ['s-2 Replacing'],
      [id],
      'its replacement to register with coordinator a',
    ]);
    env.heartbeats.delete('s-2');
    expect([env.reconcile().reconcile().steps, env.file]).toEqual([['s-2 Readmitting'], []]);
    expect(env.loadFile().reconcile().steps).toEqual([]);
  });

  test("a line left in the file by someone else is not taken for the server's", () => {
    const env = new DrainEnv(release).want('s-2');
    env.file = ['10.0.0.2:19997'];
    env.loadFile().reconcile().reconcile(600_000).reconcile(600_000);
    expect([env.steps, env.toDelete]).toEqual([['s-2 Identifying'], []]);
    expect(env.settle().file).toEqual([id]);
  });

  test.each([
    ['is cancelled', (env: DrainEnv) => env.wanted.delete('uid-2')],
    [
      'is taken over by its replacement',
      (env: DrainEnv) => env.replace('s-2', NOT_RUNNING).reconcile().want('s-2'),
    ],
  ])("the line of a drain that %s is not counted for another server's", (_, end) => {
    const env = emptying('Request', release);
    env.overrides.maxDraining = 2;
    env.heartbeats.set('s-2', START - 1);
    env.want('s-1').reconcile();
    end(env);
    expect(env.reconcile().reconcile().reconcile(QUIET).steps).toContain('s-1 Excluding');
    expect(env.settle().steps).toContain('s-1 Emptying');
  });

  test('a drain that is cancelled beside another is readmitted once that one is excluded', () => {
    const env = emptying('Request', release).reconcile(QUIET);
    env.overrides.maxDraining = 2;
    env.want('s-1').reconcile().wanted.delete('uid-2');
    expect(env.reconcile().steps).not.toContain('s-2 Drained');
    expect([env.settle().steps, env.file]).toEqual([['s-1 Emptying'], [id.replace('0.2-', '0.1-')]]);
  });

  test('a coordinator that restarts and ignores the file sends the drain back', () => {
    const env = emptying('Upgrade', release);
    env.loaded.b = [];
    expect([env.reconcile(QUIET).steps, env.loadFile().reconcile().toDelete]).toEqual([
      ['s-2 Excluding'],
      [],
    ]);
  });
});

test.each([
  ['0.9', '10.0.0.0-19997'],
  ['0.10', '10.0.0.0-19997-17000'],
])(
  'on release %s, a coordinator that names another server as excluded has not confirmed',
  (release, other) => {
    const env = new DrainEnv(release).want('s-2').reconcile();
    env.loaded = { a: [other], b: [other] };
    expect(env.reconcile().reconcile(QUIET).steps).toEqual(['s-2 Excluding']);
  },
);

test('a server that no coordinator lists is excluded under both forms of its id', () => {
  const env = new DrainEnv().want('s-2');
  env.heartbeats.set('s-2', null);
  env.overrides.nettyPort = 17001;
  expect([env.settle().file, env.steps]).toEqual([
    ['10.0.0.2-19997', '10.0.0.2-19997-17001'],
    ['s-2 Emptying'],
  ]);
});

describe('a shuffle server is not released', () => {
  test('while it reports an application, however long', () => {
    const env = emptying();
    env.loads.set('s-2', busy);
    expect([env.reconcile(86_400_000).toDelete, env.waitingFor]).toEqual([[], '2 applications to finish']);
  });

  test.each([6, 0])('for a whole new period when its total becomes %i behind a gauge of zero', (total) => {
    const env = emptying();
    env.loads.set('s-2', { applications: 0, total });
    expect([
      env.reconcile(QUIET).toDelete,
      env.reconcile(QUIET - 1).toDelete,
      env.reconcile(1).toDelete,
    ]).toEqual([[], [], ['s-2 Empty']]);
  });

  test('for the period that it runs with, whatever the ConfigMap says by now', () => {
    const env = emptying();
    env.overrides.recordedExpiryMs = () => 2000;
    env.loads.set('s-2', { applications: 0, total: 5, expiryMs: 120_000 });
    expect([env.reconcile(60_999).toDelete, env.reconcile(1).toDelete]).toEqual([[], ['s-2 Empty']]);
  });

  test.each([
    [600_000, 60_000],
    [60_000, 600_000],
    [undefined, 600_000],
  ])(
    'for the longer period of the recorded expiry %s and the configured %s',
    (recorded, configuredExpiryMs) => {
      const env = emptying('Upgrade', '0.9');
      env.overrides.recordedExpiryMs = () => recorded;
      env.loads.set('s-2', { applications: 0, total: 5, configuredExpiryMs });
      expect([env.reconcile(300_999).toDelete, env.reconcile(1).toDelete]).toEqual([[], ['s-2 Empty']]);
    },
  );

  test('while nothing says what its period is, and the status names what would', () => {
    const env = emptying('Upgrade', '0.8');
    env.overrides.recordedExpiryMs = () => undefined;
    expect([env.reconcile(3_600_000).toDelete, env.waitingFor]).toEqual([
      [],
      expect.stringMatching(/^a ConfigMap with its server.conf.*muster\/force-delete/),
    ]);
  });

  test('while its metrics are unknown, and the status names the override', () => {
    const env = emptying();
    env.loads.set('s-2', { failure: 'it refuses connections' });
    expect(env.reconcile(86_400_000).toDelete).toEqual([]);
    expect(env.waitingFor).toMatch(/it refuses connections.*muster\/force-delete=true/);
  });

  test('while its last poll result is old', () => {
    const env = emptying();
    env.overrides.load = () => ({
      value: { applications: 0, total: 5 },
      startedAt: START + QUIET,
      endedAt: START + QUIET,
    });
    expect(env.reconcile(QUIET + 6000).toDelete).toEqual([]);
  });

  test('while a coordinator does not answer', () => {
    const env = emptying();
    env.overrides.coordinators = { waitingFor: 'coordinator b: it refuses connections' };
    expect([env.reconcile(QUIET).toDelete, env.waitingFor]).toEqual([
      [],
      'coordinator b: it refuses connections',
    ]);
  });

  test('until the StatefulSet would give its replacement the right template', () => {
    const env = emptying();
    env.overrides.wouldGetTemplate = (toNewest) => !toNewest;
    expect([env.reconcile(QUIET).steps, env.outcome.needsNewest]).toEqual([['s-2 Emptying'], true]);
  });
});

describe('a release without a complete drain', () => {
  test.each([
    ['an override', FORCED, 'Override'],
    ['a container that is not running', NOT_RUNNING, 'NotRunning'],
  ])('%s needs no coordinator, and is not queued', (_, change, releaseReason) => {
    const env = emptying().edit('s-0', change).want('s-0');
    env.overrides.coordinators = { waitingFor: 'anyone' };
    expect(env.reconcile().toDelete).toEqual([`s-0 ${releaseReason}`]);
  });

  test('a deadline counts from the start of the drain', () => {
    const env = emptying();
    env.loads.set('s-2', busy);
    env.overrides.deadlineMs = 90_000;
    expect([env.reconcile(89_999).toDelete, env.reconcile(1).toDelete]).toEqual([[], ['s-2 Deadline']]);
  });

  test('an eviction that passes its deadline unexcluded is released once, and deleted two minutes later', () => {
    const env = new DrainEnv().want('s-2', 'Eviction');
    env.overrides.deadlineMs = 90_000;
    expect(env.reconcile().reconcile(90_000).steps).toEqual(['s-2 Drained']);
    expect([env.reconcile(119_999).toDelete, env.reconcile(1).toDelete]).toEqual([[], ['s-2 Deadline']]);
  });

  test('with no coordinator left in a teardown, the quiet period is still kept', () => {
    const env = new DrainEnv().want('s-2', 'Teardown');
    Object.assign(env.overrides, {
      skipsExclusion: true,
      coordinators: { views: [], areGone: true },
      file: undefined,
    });
    expect([env.reconcile().toDelete, env.reconcile(QUIET).toDelete, env.file]).toEqual([
      [],
      ['s-2 Empty'],
      [],
    ]);
  });
});

describe('a drained shuffle server', () => {
  test('waits two minutes for the eviction to be retried before it is deleted', () => {
    const env = drained('Eviction');
    expect([env.steps, env.reconcile(119_999).toDelete, env.reconcile(1).toDelete]).toEqual([
      ['s-2 Drained'],
      [],
      ['s-2 Empty'],
    ]);
  });

  test.each([busy, { failure: 'it refuses connections' }])(
    'returns to Emptying when it reports %j',
    (load) => {
      const env = drained('Eviction');
      env.loads.set('s-2', load);
      expect(env.reconcile().steps).toEqual(['s-2 Emptying']);
    },
  );

  test('returns to Emptying when a coordinator stops answering', () => {
    const env = drained('Eviction');
    env.overrides.coordinators = { waitingFor: 'coordinator b: it refuses connections' };
    expect(env.reconcile().steps).toEqual(['s-2 Emptying']);
  });

  test.each([
    ['stays Drained', { applications: 0, total: 5 }, 'Drained'],
    ['returns to Emptying', { applications: 0, total: 6 }, 'Emptying'],
    ['returns to Emptying', busy, 'Emptying'],
  ])('%s when it reports %j before the coordinators have answered', (_, load, step) => {
    const env = drained('Eviction');
    env.overrides.coordinators = coordinatorViewsOf(undefined);
    env.loads.set('s-2', load);
    expect(env.reconcile().steps).toEqual([`s-2 ${step}`]);
  });

  test('that was only stopped returns to Emptying once it runs', () => {
    const env = new DrainEnv().edit('s-2', NOT_RUNNING).want('s-2', 'Eviction').reconcile();
    env.overrides.coordinators = coordinatorViewsOf(undefined);
    env.loads.set('s-2', undefined);
    expect(env.edit('s-2', runningSince(START - 60_000)).reconcile().steps).toEqual(['s-2 Emptying']);
  });

  test('stays Drained after an operator restart, but is not deleted before it has answered again', () => {
    const env = drained();
    env.loads.set('s-2', undefined);
    expect([env.reconcile().steps, env.toDelete]).toEqual([['s-2 Drained'], []]);
  });

  test('is readmitted at once when its drain is no longer requested', () => {
    const env = drained('ScaleIn');
    env.wanted.clear();
    expect([env.reconcile().steps, env.file, env.settle().steps]).toEqual([['s-2 Readmitting'], [], []]);
  });

  test('that is scaled away stays excluded until its pod is gone', () => {
    const env = drained('ScaleIn').edit('s-2', {
      metadata: { deletionTimestamp: '2030-01-01T00:01:00Z' },
    });
    env.overrides.isReplaced = () => false;
    expect(env.settle().file).toEqual([ID]);
    env.sandbox.remove(Pods, 's-2');
    expect([env.settle().file, env.steps]).toEqual([[], []]);
  });
});

describe('several shuffle servers', () => {
  test.each([
    [1, ['s-2 Emptying']],
    [2, ['s-2 Emptying', 's-1 Emptying']],
  ])('are drained %i at a time', (maxDraining, steps) => {
    const env = new DrainEnv().want('s-0').want('s-1').want('s-2');
    env.overrides.maxDraining = maxDraining;
    expect([env.settle().steps, env.outcome.queued.length]).toEqual([steps, 3 - maxDraining]);
  });

  function stuck() {
    const env = drained().want('s-1').replace('s-2');
    env.heartbeats.set('s-2', null);
    env.loads.set('s-2', { failure: 'it refuses connections' });
    return env.settle(86_400_000);
  }

  test('stop at the first replacement that does not register', () => {
    expect(stuck().steps).toEqual(['s-2 Replacing']);
  });

  test('let a rollback replace that one first, although it never answers', () => {
    expect(stuck().want('s-2').reconcile().toDelete).toEqual(['s-2 NeverRegistered']);
  });

  test('but not if a coordinator has heard from it since', () => {
    const env = stuck().want('s-2');
    env.heartbeats.delete('s-2');
    env.reconcile().heartbeats.set('s-2', null);
    expect(env.settle(QUIET).toDelete).toEqual([]);
  });
});

test('in any order of events, no shuffle server is released while a coordinator assigns it or it has an application', () => {
  const change = fc.tuple(
    fc.constantFrom('load', 'arrive', 'finish', 'refresh', 'wait', 'disconnect', 'recover'),
    fc.nat(2),
    fc.constantFrom('a', 'b'),
  );
  const histories = fc.tuple(
    fc.constantFrom('0.8', '0.9', '0.10'),
    fc.constantFrom(1, 2),
    fc.array(change, { minLength: 100, maxLength: 300 }),
  );
  let released = 0;
  const property = fc.property(histories, ([release, maxDraining, changes]) => {
    const env = new DrainEnv(release).want('s-0').want('s-1').want('s-2');
    const truth = [0, 1, 2].map(() => ({ live: 0, gauge: 0, total: 0, isUnreachable: false }));
    const isAssignable = (ordinal) =>
      Object.values(env.loaded).some((lines) => !lines.some((id) => id.startsWith(`10.0.0.${ordinal}-`)));
    env.overrides.maxDraining = maxDraining;

    for (const [what, ordinal, coordinator] of changes) {
      const state = truth[ordinal];
      if (what === 'load') env.loadFile(coordinator);
      // A client may arrive with an assignment that it was given before the exclusion.
      if (what === 'arrive') Object.assign(state, { live: state.live + 1, total: state.total + 1 });
      if (what === 'finish') state.live = 0;
      if (what === 'disconnect' || what === 'recover') state.isUnreachable = what === 'disconnect';
      // Time passes only by whole periods, in each of which every gauge is refreshed.
      if (what === 'wait') for (const each of truth) each.gauge = each.live;
      if (what === 'refresh') state.gauge = state.live;
      truth.forEach(({ gauge, total, isUnreachable }, index) =>
        env.loads.set(`s-${index}`, isUnreachable ? { failure: 'silent' } : { applications: gauge, total }),
      );

      for (const toDelete of env.reconcile(what === 'wait' ? QUIET : 1).toDelete) {
        const gone = Number(toDelete[2]);
        expect([truth[gone].live, isAssignable(gone)]).toEqual([0, false]);
        env.replace(`s-${gone}`);
        released += 1;
      }
      expect(env.drains.length).toBeLessThanOrEqual(maxDraining);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 60 });
  expect(released).toBeGreaterThan(50);
});

test('the record says that a Drained shuffle server was only stopped, until it has been found empty', () => {
  const env = new DrainEnv().edit('s-2', NOT_RUNNING).want('s-2', 'Eviction').reconcile();
  expect(env.drains).toMatchObject([{ step: 'Drained', stopped: true }]);
  env
    .edit('s-2', runningSince(START - 60_000))
    .settle()
    .reconcile(QUIET);
  expect([env.steps, env.drains[0].stopped]).toEqual([['s-2 Drained'], undefined]);
});
