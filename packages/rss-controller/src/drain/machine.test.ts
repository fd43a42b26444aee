import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Fleet, ID, START } from './drain.fixture.ts';
import { quorumOf } from './quorum.ts';

const QUIET = 31_000;
const busy = { applications: 2, total: 5 };
const emptying = (cause, release) => new Fleet(release).want('s-2', cause).flow();
const drained = (cause) => emptying(cause).pass(QUIET);

describe.each([
  ['0.8', '10.0.0.2-19997'],
  ['0.9', '10.0.0.2-19997'],
  ['0.10', ID],
])('on release %s', (release, id) => {
  test('a drain takes every step in order', () => {
    const fleet = new Fleet(release).want('s-2');
    expect([fleet.pass().steps, fleet.file]).toEqual([['s-2 Excluding'], [id]]);
    expect([fleet.deliver('a').pass(600_000).steps, fleet.waitingFor]).toEqual([
      ['s-2 Excluding'],
      'coordinator b to load the exclude file',
    ]);
    expect(fleet.deliver('b').pass().steps).toEqual(['s-2 Emptying']);
    expect([fleet.pass(QUIET - 1).due, fleet.pass(1).due]).toEqual([[], ['s-2 Empty']]);

    // The old registration lingers under the same id.
    fleet.heartbeats.set('s-2', fleet.now);
    fleet.replace('s-2').flow(20_000);
    expect([fleet.steps, fleet.file, fleet.waitingFor]).toEqual([
      ['s-2 Replacing'],
      [id],
      'its replacement to register with coordinator a',
    ]);
    fleet.heartbeats.delete('s-2');
    expect([fleet.pass().pass().steps, fleet.file]).toEqual([['s-2 Readmitting'], []]);
    expect(fleet.deliver().pass().steps).toEqual([]);
  });

  test("a line left in the file by someone else is not taken for the server's", () => {
    const fleet = new Fleet(release).want('s-2');
    fleet.file = ['10.0.0.2:19997'];
    fleet.deliver().pass().pass(600_000).pass(600_000);
    expect([fleet.steps, fleet.due]).toEqual([['s-2 Identifying'], []]);
    expect(fleet.flow().file).toEqual([id]);
  });

  test.each([
    ['is called off', (fleet: Fleet) => fleet.wanted.delete('uid-2')],
    [
      'passes to its replacement',
      (fleet: Fleet) => fleet.replace('s-2', { mayHoldData: false }).pass().want('s-2'),
    ],
  ])("the line of a drain that %s is not counted for another server's", (_, end) => {
    const fleet = emptying('Request', release);
    fleet.terms.atOnce = 2;
    fleet.heartbeats.set('s-2', START - 1);
    fleet.want('s-1').pass();
    end(fleet);
    expect(fleet.pass().pass().pass(QUIET).steps).toContain('s-1 Excluding');
    expect(fleet.flow().steps).toContain('s-1 Emptying');
  });

  test('a drain that is called off beside another is readmitted once that one is excluded', () => {
    const fleet = emptying('Request', release).pass(QUIET);
    fleet.terms.atOnce = 2;
    fleet.want('s-1').pass().wanted.delete('uid-2');
    expect(fleet.pass().steps).not.toContain('s-2 Drained');
    expect([fleet.flow().steps, fleet.file]).toEqual([['s-1 Emptying'], [id.replace('0.2-', '0.1-')]]);
  });

  test('a coordinator that restarts and ignores the file sends the drain back', () => {
    const fleet = emptying('Upgrade', release);
    fleet.loaded.b = [];
    expect([fleet.pass(QUIET).steps, fleet.deliver().pass().due]).toEqual([['s-2 Excluding'], []]);
  });
});

test.each([
  ['0.9', '10.0.0.0-19997'],
  ['0.10', '10.0.0.0-19997-17000'],
])(
  'on release %s, a coordinator that names another server as excluded has not confirmed',
  (release, other) => {
    const fleet = new Fleet(release).want('s-2').pass();
    fleet.loaded = { a: [other], b: [other] };
    expect(fleet.pass().pass(QUIET).steps).toEqual(['s-2 Excluding']);
  },
);

test('a server that no coordinator lists is excluded under both forms of its id', () => {
  const fleet = new Fleet().want('s-2');
  fleet.heartbeats.set('s-2', null);
  fleet.terms.conf = new Map([['rss.server.netty.port', '17001']]);
  expect([fleet.flow().file, fleet.steps]).toEqual([
    ['10.0.0.2-19997', '10.0.0.2-19997-17001'],
    ['s-2 Emptying'],
  ]);
});

describe('a server stays', () => {
  test('while it reports an application, however long', () => {
    const fleet = emptying();
    fleet.loads.set('s-2', busy);
    expect([fleet.pass(86_400_000).due, fleet.waitingFor]).toEqual([[], '2 applications to finish']);
  });

  test.each([6, 0])('for a whole new period when its total becomes %i behind a gauge of zero', (total) => {
    const fleet = emptying();
    fleet.loads.set('s-2', { applications: 0, total });
    expect([fleet.pass(QUIET).due, fleet.pass(QUIET - 1).due, fleet.pass(1).due]).toEqual([
      [],
      [],
      ['s-2 Empty'],
    ]);
  });

  test('for the period that it runs with, whatever the ConfigMap says by now', () => {
    const fleet = emptying();
    fleet.terms.conf = new Map([['rss.server.app.expired.withoutHeartbeat', '2000']]);
    fleet.loads.set('s-2', { applications: 0, total: 5, expiry: '120000' });
    expect([fleet.pass(60_999).due, fleet.pass(1).due]).toEqual([[], ['s-2 Empty']]);
  });

  test('while its metrics are unknown, and the wait names the way out', () => {
    const fleet = emptying();
    fleet.loads.set('s-2', { failure: 'it refuses connections' });
    expect(fleet.pass(86_400_000).due).toEqual([]);
    expect(fleet.waitingFor).toMatch(/it refuses connections.*muster\/force-delete=true/);
  });

  test('while its last reading is old', () => {
    const fleet = emptying();
    fleet.terms.load = () => ({
      value: { applications: 0, total: 5 },
      startedAt: START + QUIET,
      endedAt: START + QUIET,
    });
    expect(fleet.pass(QUIET + 6000).due).toEqual([]);
  });

  test('while a coordinator does not answer', () => {
    const fleet = emptying();
    fleet.terms.quorum = { silence: 'coordinator b: it refuses connections' };
    expect([fleet.pass(QUIET).due, fleet.waitingFor]).toEqual([[], 'coordinator b: it refuses connections']);
  });

  test('until the StatefulSet would give its replacement the right template', () => {
    const fleet = emptying();
    fleet.terms.yields = (toNewest) => !toNewest;
    expect([fleet.pass(QUIET).steps, fleet.outcome.needsNewest]).toEqual([['s-2 Emptying'], true]);
  });
});

describe('the ways out', () => {
  test.each([
    ['an override', { isForced: true }, 'Override'],
    ['a container that is not running', { mayHoldData: false }, 'NotRunning'],
  ])('%s needs no coordinator and no turn', (_, change, grounds) => {
    const fleet = emptying().edit('s-0', change).want('s-0');
    fleet.terms.quorum = { silence: 'anyone' };
    expect(fleet.pass().due).toEqual([`s-0 ${grounds}`]);
  });

  test('a deadline counts from the start of the drain', () => {
    const fleet = emptying();
    fleet.loads.set('s-2', busy);
    fleet.terms.deadlineMs = 90_000;
    expect([fleet.pass(89_999).due, fleet.pass(1).due]).toEqual([[], ['s-2 Deadline']]);
  });

  test('with no coordinator left in a teardown, the quiet period is still kept', () => {
    const fleet = new Fleet().want('s-2', 'Teardown');
    Object.assign(fleet.terms, { skipsExclusion: true, quorum: { voices: [] }, file: undefined });
    expect([fleet.pass().due, fleet.pass(QUIET).due, fleet.file]).toEqual([[], ['s-2 Empty'], []]);
  });
});

describe('a drained server', () => {
  test('waits two minutes for its evictor before it is deleted', () => {
    const fleet = drained('Eviction');
    expect([fleet.steps, fleet.pass(119_999).due, fleet.pass(1).due]).toEqual([
      ['s-2 Drained'],
      [],
      ['s-2 Empty'],
    ]);
  });

  test.each([busy, { failure: 'it refuses connections' }])('loses the mark when it reports %j', (load) => {
    const fleet = drained('Eviction');
    fleet.loads.set('s-2', load);
    expect(fleet.pass().steps).toEqual(['s-2 Emptying']);
  });

  test('loses the mark when a coordinator stops answering', () => {
    const fleet = drained('Eviction');
    fleet.terms.quorum = { silence: 'coordinator b: it refuses connections' };
    expect(fleet.pass().steps).toEqual(['s-2 Emptying']);
  });

  test.each([
    ['keeps', { applications: 0, total: 5 }, 'Drained'],
    ['loses', { applications: 0, total: 6 }, 'Emptying'],
    ['loses', busy, 'Emptying'],
  ])('%s the mark when it reports %j before the coordinators have answered', (_, load, step) => {
    const fleet = drained('Eviction');
    fleet.terms.quorum = quorumOf(undefined);
    fleet.loads.set('s-2', load);
    expect(fleet.pass().steps).toEqual([`s-2 ${step}`]);
  });

  test('loses a mark that it got for not running once it runs', () => {
    const fleet = new Fleet().edit('s-2', { mayHoldData: false }).want('s-2', 'Eviction').pass();
    fleet.terms.quorum = quorumOf(undefined);
    fleet.loads.set('s-2', undefined);
    expect(fleet.edit('s-2', { mayHoldData: true }).pass().steps).toEqual(['s-2 Emptying']);
  });

  test('keeps the mark after a restart, but is not deleted before it has answered again', () => {
    const fleet = drained();
    fleet.loads.set('s-2', undefined);
    expect([fleet.pass().steps, fleet.due]).toEqual([['s-2 Drained'], []]);
  });

  test('is readmitted at once when it is no longer wanted gone', () => {
    const fleet = drained('ScaleIn');
    fleet.wanted.clear();
    expect([fleet.pass().steps, fleet.file, fleet.flow().steps]).toEqual([['s-2 Readmitting'], [], []]);
  });

  test('that is scaled away stays excluded until its pod is gone', () => {
    const fleet = drained('ScaleIn').edit('s-2', {
      metadata: { name: 's-2', uid: 'uid-2', deletionTimestamp: 'now' },
    });
    fleet.terms.isReplaced = () => false;
    expect(fleet.flow().file).toEqual([ID]);
    fleet.servers.delete('s-2');
    expect([fleet.flow().file, fleet.steps]).toEqual([[], []]);
  });
});

describe('several servers', () => {
  test.each([
    [1, ['s-2 Emptying']],
    [2, ['s-2 Emptying', 's-1 Emptying']],
  ])('are drained %i at a time', (atOnce, steps) => {
    const fleet = new Fleet().want('s-0').want('s-1').want('s-2');
    fleet.terms.atOnce = atOnce;
    expect([fleet.flow().steps, fleet.outcome.queued.length]).toEqual([steps, 3 - atOnce]);
  });

  function stuck() {
    const fleet = drained().want('s-1').replace('s-2');
    fleet.heartbeats.set('s-2', null);
    fleet.loads.set('s-2', { failure: 'it refuses connections' });
    return fleet.flow(86_400_000);
  }

  test('stop at the first replacement that does not register', () => {
    expect(stuck().steps).toEqual(['s-2 Replacing']);
  });

  test('let a rollback replace that one first, although it never answers', () => {
    expect(stuck().want('s-2').pass().due).toEqual(['s-2 NeverRegistered']);
  });

  test('but not if a coordinator has heard from it since', () => {
    const fleet = stuck().want('s-2');
    fleet.heartbeats.delete('s-2');
    fleet.pass().heartbeats.set('s-2', null);
    expect(fleet.flow(QUIET).due).toEqual([]);
  });
});

test('no server is let go while a coordinator hands it out or it has an application, whatever happens when', () => {
  const change = fc.tuple(
    fc.constantFrom('deliver', 'arrive', 'finish', 'refresh', 'wait', 'mute', 'recover'),
    fc.nat(2),
    fc.constantFrom('a', 'b'),
  );
  const histories = fc.tuple(
    fc.constantFrom('0.8', '0.9', '0.10'),
    fc.constantFrom(1, 2),
    fc.array(change, { minLength: 100, maxLength: 300 }),
  );
  let released = 0;
  const property = fc.property(histories, ([release, atOnce, changes]) => {
    const fleet = new Fleet(release).want('s-0').want('s-1').want('s-2');
    const truth = [0, 1, 2].map(() => ({ live: 0, gauge: 0, total: 0, isMute: false }));
    const isHandedOut = (ordinal) =>
      Object.values(fleet.loaded).some((lines) => !lines.some((id) => id.startsWith(`10.0.0.${ordinal}-`)));
    fleet.terms.atOnce = atOnce;

    for (const [what, ordinal, coordinator] of changes) {
      const state = truth[ordinal];
      if (what === 'deliver') fleet.deliver(coordinator);
      // A client may arrive with an assignment that it was given before the exclusion.
      if (what === 'arrive') Object.assign(state, { live: state.live + 1, total: state.total + 1 });
      if (what === 'finish') state.live = 0;
      if (what === 'mute' || what === 'recover') state.isMute = what === 'mute';
      // Time passes only by whole periods, in each of which every gauge is refreshed.
      if (what === 'wait') for (const each of truth) each.gauge = each.live;
      if (what === 'refresh') state.gauge = state.live;
      truth.forEach(({ gauge, total, isMute }, index) =>
        fleet.loads.set(`s-${index}`, isMute ? { failure: 'silent' } : { applications: gauge, total }),
      );

      for (const due of fleet.pass(what === 'wait' ? QUIET : 1).due) {
        const gone = Number(due[2]);
        expect([truth[gone].live, isHandedOut(gone)]).toEqual([0, false]);
        fleet.replace(`s-${gone}`);
        released += 1;
      }
      expect(fleet.drains.length).toBeLessThanOrEqual(atOnce);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 60 });
  expect(released).toBeGreaterThan(50);
});

test('a mark that rests on a stopped container says so, until the server has been found empty', () => {
  const fleet = new Fleet().edit('s-2', { mayHoldData: false }).want('s-2', 'Eviction').pass();
  expect(fleet.drains).toMatchObject([{ step: 'Drained', stopped: true }]);
  fleet.edit('s-2', { mayHoldData: true }).flow().pass(QUIET);
  expect([fleet.steps, fleet.drains[0].stopped]).toEqual([['s-2 Drained'], undefined]);
});
