import { describe, expect, it } from '@jest/globals';
import { ApiError, ConfigError, TransportError } from '@muster/kube-client';
import { sleep } from '../clock.ts';
import { electionEnv } from './contender.fixture.ts';
import { NotLeadingError } from './lease-renewer.ts';

const forbidden = new ApiError(403, 'Forbidden', 'leases is forbidden');
const unreachable = new TransportError('ECONNREFUSED', false, 'refused');

describe('a leader', () => {
  it("writes client-go's record, and renews it with one urgent request", async () => {
    const { clock, server, contend } = electionEnv();
    const a = contend('a');
    await clock.advance(4000);
    expect(server.lease?.spec).toEqual({
      holderIdentity: 'a',
      leaseDurationSeconds: 15,
      acquireTime: '2025-01-01T00:00:00.000000Z',
      renewTime: '2025-01-01T00:00:04.000000Z',
      leaseTransitions: 0,
    });
    expect(a.link.requests).toMatchObject(
      ['get', 'create', 'update', 'update'].map((verb) => ({
        verb,
        options: { priority: 'urgent', timeoutMs: 5000 },
      })),
    );
  });

  it('holds the Lease until its work has drained, then hands over at once', async () => {
    const { clock, server, contend } = electionEnv();
    const a = contend('a', { drainMs: 30_100 });
    const b = contend('b');
    await clock.advance(1000);
    a.stop.abort();
    await clock.advance(30_000);
    expect(a.seen.leadership?.assertLeading).not.toThrow();
    await clock.advance(100);
    expect([a.seen.outcome, a.changes, b.changes]).toEqual([
      'stopped',
      ['true@0', 'false@31100'],
      ['true@31100'],
    ]);
    expect(a.seen.leadership?.assertLeading).toThrow(NotLeadingError);
    expect(server.lease?.spec).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
  });

  it('releases although it was stopped in mid-renewal, and leaves no timer', async () => {
    const { clock, server, contend } = electionEnv();
    const a = contend('a');
    await clock.advance(1000);
    a.link.answerMs = 500;
    await clock.advance(1100);
    a.stop.abort();
    await clock.advance(500);
    expect([a.seen.outcome, server.lease?.spec?.holderIdentity, clock.pending]).toEqual(['stopped', '', 0]);
  });

  it('releases and rethrows when its work fails', async () => {
    const { clock, server, contend } = electionEnv();
    const bug = new Error('a bug');
    const a = contend('a', { lead: () => Promise.reject(bug) });
    await clock.advance(0);
    expect([a.seen.outcome, server.lease?.spec?.holderIdentity]).toEqual([bug, '']);
  });

  it('stops before a standby starts when it is cut off', async () => {
    const { clock, contend } = electionEnv();
    const a = contend('a');
    const b = contend('b');
    await clock.advance(5000);
    a.link.failures.update = unreachable;
    await clock.advance(30_000);
    expect([a.seen.outcome, a.changes, b.changes]).toEqual([
      'lost',
      ['true@0', 'false@14000'],
      ['true@19000'],
    ]);
  });

  it('refuses to write after a freeze, before any timer has fired, and for good', async () => {
    const { clock, contend } = electionEnv();
    const a = contend('a');
    await clock.advance(0);
    clock.jump(10_000);
    expect(a.seen.leadership?.assertLeading).toThrow(NotLeadingError);
    expect(a.seen.leadership?.signal.aborted).toBe(true);
    await clock.advance(5000);
    expect([a.seen.outcome, a.link.requests.length]).toEqual(['lost', 2]);
  });

  it('counts from the start of a renewal, not from its answer', async () => {
    const { clock, contend } = electionEnv();
    const a = contend('a');
    await clock.advance(0);
    a.link.answerMs = 4000;
    await clock.advance(2000);
    a.link.failures.update = unreachable;
    await clock.advance(20_000);
    expect(a.changes).toEqual(['true@0', 'false@12000']);
  });

  it('yields at its next renewal to a holder that was put in its place', async () => {
    const { clock, server, contend } = electionEnv();
    const a = contend('a', { lead: (leadership) => sleep(clock, 3000).then(leadership.assertLeading) });
    await clock.advance(0);
    server.edit({ holderIdentity: 'other' });
    await clock.advance(3000);
    expect([a.seen.outcome, a.changes[1], server.lease?.spec?.holderIdentity]).toEqual([
      'lost',
      'false@2000',
      'other',
    ]);
  });

  it('survives a new label, which it keeps', async () => {
    const { clock, server, contend } = electionEnv();
    const a = contend('a');
    await clock.advance(0);
    server.edit({}, { team: 'ml' });
    await clock.advance(60_000);
    expect([a.changes, server.lease?.metadata?.labels]).toEqual([['true@0'], { team: 'ml' }]);
  });
});

describe('a standby', () => {
  it.each(['1999', '2099'])("waits out the holder's duration, though its clock says %s", async (year) => {
    const { clock, server, contend } = electionEnv();
    server.edit({
      holderIdentity: 'go',
      leaseDurationSeconds: 40,
      leaseTransitions: 6,
      renewTime: `${year}-01-01T00:00:00.000000Z`,
    });
    const b = contend('b');
    await clock.advance(60_000);
    expect([b.changes, server.lease?.spec?.leaseTransitions]).toEqual([['true@40000'], 7]);
  });

  it('does not take a deleted Lease from a live leader', async () => {
    const { clock, server, contend } = electionEnv();
    const a = contend('a', { retryPeriodMs: 8000 });
    const b = contend('b');
    await clock.advance(3000);
    server.lease = undefined;
    await clock.advance(60_000);
    expect([a.changes, b.changes]).toEqual([['true@0'], []]);
  });

  it('polls when it may not watch', async () => {
    const { clock, contend } = electionEnv();
    const a = contend('a');
    const b = contend('b', { failures: { watch: forbidden } });
    await clock.advance(10_000);
    a.stop.abort();
    await clock.advance(2400);
    expect(b.changes).toHaveLength(1);
    expect(b.link.requests.filter(({ verb }) => verb === 'watch')).toHaveLength(1);
  });

  it('stops without touching the Lease', async () => {
    const { clock, server, contend } = electionEnv();
    server.edit({ holderIdentity: 'other' });
    const b = contend('b');
    await clock.advance(100);
    b.stop.abort();
    await clock.advance(0);
    expect([b.seen, server.lease?.spec, clock.pending]).toEqual([
      { outcome: 'stopped' },
      { holderIdentity: 'other' },
      0,
    ]);
  });

  it('retries an unreachable server, with one warning', async () => {
    const { clock, contend } = electionEnv();
    const a = contend('a', { failures: { get: unreachable } });
    await clock.advance(60_000);
    delete a.link.failures.get;
    await clock.advance(2400);
    expect([a.changes.length, a.log.at('warn').length]).toEqual([1, 1]);
  });

  it('outlasts a brief refusal, but not a lasting one', async () => {
    const { clock, contend } = electionEnv();
    contend('a');
    const b = contend('b');
    await clock.advance(3000);
    b.link.failures.get = forbidden;
    await clock.advance(10_000);
    expect(b.seen.outcome).toBeUndefined();
    await clock.advance(10_000);
    expect(b.seen.outcome).toBeInstanceOf(ConfigError);
  });
});

it.each([
  [
    'no right to read',
    { failures: { get: forbidden } },
    /ops\/lock: it needs get, create and update on leases/,
  ],
  ['no right to renew', { failures: { update: forbidden } }, /it needs get, create and update/],
  [
    'no namespace',
    { failures: { create: new ApiError(404, 'NotFound', '') } },
    /namespace ops does not exist/,
  ],
  ['timings out of order', { retryPeriodMs: 10_000 }, /retry period \(10000 ms\) < renew deadline/],
  ['an empty identity', { identity: '' }, /empty identity/],
])('rejects with one line given %s', async (_, options, line) => {
  const { clock, contend } = electionEnv();
  const a = contend('a', options);
  await clock.advance(10_000);
  expect(a.seen.outcome).toBeInstanceOf(ConfigError);
  expect(String(a.seen.outcome)).toMatch(line);
});

describe('a handover', () => {
  async function successorOf(ending) {
    const { clock, server, contend } = electionEnv();
    const a = contend('a');
    await clock.advance(0);
    expect(a.seen.leadership?.handover).toBe('first');
    a.seen.leadership?.handOver?.({ pods: '7' });
    await ending(a, server, clock);
    const b = contend('b');
    await clock.advance(20_000);
    expect(b.changes).toHaveLength(1);
    return b.seen.leadership?.handover;
  }

  it('reaches whoever takes the released Lease', async () => {
    expect(await successorOf((a) => a.stop.abort())).toEqual({ pods: '7' });
  });

  it('is missing when the Lease ran out', async () => {
    expect(await successorOf((a) => (a.link.failures.update = unreachable))).toBeUndefined();
  });

  it('is void once another program has led', async () => {
    const ending = async (a, server, clock) => {
      a.stop.abort();
      await clock.advance(0);
      server.edit({ renewTime: '2025-01-01T00:00:09.000000Z' });
    };
    expect(await successorOf(ending)).toBeUndefined();
  });
});
