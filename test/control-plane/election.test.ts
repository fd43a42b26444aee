import { once } from 'node:events';
import { afterEach, expect, it } from '@jest/globals';
import { type ElectionOptions, ManualClock, runElected } from '@muster/controller-runtime';
import { ConfigError, connect, Leases } from '@muster/kube-client';
import { grant } from './clusters/rbac.fixture.ts';
import { useCluster } from './clusters/use-cluster.fixture.ts';
import { until } from './until.fixture.ts';

// Each candidate has a manual clock, so that nothing here depends on how fast the machine is.

// One test restarts the API server.
const env = useCluster('exclusive');
const cleanUps: (() => Promise<void>)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

const specOf = async (name: string) =>
  (await env.client.get(Leases, { namespace: env.namespace, name }))?.spec;

function startCandidate(
  name: string,
  identity: string,
  options: Partial<ElectionOptions> = {},
  kubeconfig = env.cluster.kubeconfig,
) {
  const client = connect({ kubeconfig });
  const clock = new ManualClock();
  const stop = new AbortController();
  const said: string[] = [];
  const say = (_: object, message: string) => void said.push(message);
  const log = { debug: say, info: say, warn: say, error: say };
  const state = { leading: false, assertLeading: () => {} };
  const outcome = runElected(
    { client, namespace: env.namespace, name, identity, clock, log, signal: stop.signal, ...options },
    async ({ signal, assertLeading }) => {
      Object.assign(state, { leading: true, assertLeading });
      await once(signal, 'abort');
      state.leading = false;
    },
  ).catch((error: unknown) => error);
  cleanUps.push(async () => {
    stop.abort();
    await outcome;
    client.close();
  });
  return {
    clock,
    stop,
    state,
    outcome,
    says: (text: string) => said.some((message) => message.includes(text)),
    /** Waits until the candidate is waiting on its clock, advances the clock, and waits until it is waiting again. */
    async advance(ms: number) {
      const asleep = () => clock.pending === (state.leading ? 2 : 1);
      await until(asleep);
      clock.jump(ms);
      await clock.advance(0);
      await Promise.race([outcome, until(() => stop.signal.aborted || asleep())]);
    },
  };
}

async function userWith(verbs: string): Promise<string> {
  const user = verbs.replaceAll(',', '-');
  const rules = [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: verbs.split(',') }];
  await grant(env.client, user, rules, env.namespace);
  return env.cluster.kubeconfigFor(user);
}

it('elects one of two, and hands over on release with no time passing', async () => {
  const both = [startCandidate('pair', 'a'), startCandidate('pair', 'b')] as const;
  await until(() => both.some(({ state }) => state.leading));
  const [leader, standby] = both[0].state.leading ? both : [both[1], both[0]];
  await standby.advance(2400);
  await leader.advance(2000);
  expect([leader.state.leading, standby.state.leading]).toEqual([true, false]);
  expect(await specOf('pair')).toMatchObject({
    renewTime: '2025-01-01T00:00:02.000000Z',
    leaseTransitions: 0,
  });

  leader.stop.abort();
  expect(await leader.outcome).toBe('stopped');
  await until(() => standby.state.leading);
  expect(await specOf('pair')).toMatchObject({ leaseTransitions: 1 });
});

it('takes over from a frozen holder, which then refuses to write', async () => {
  const a = startCandidate('frozen', 'a');
  await until(() => a.state.leading);
  const b = startCandidate('frozen', 'b');
  await b.advance(14_999);
  expect(b.state.leading).toBe(false);
  await b.advance(1);
  await until(() => b.state.leading);

  a.clock.jump(15_000);
  expect(a.state.assertLeading).toThrow(`no longer holds the Lease ${env.namespace}/frozen`);
  expect(await a.outcome).toBe('lost');
  expect(await specOf('frozen')).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
});

it('stops leading when the Lease is given to another', async () => {
  const a = startCandidate('taken', 'a');
  await until(() => a.state.leading);
  await env.cluster.kubectl(['patch', 'lease', 'taken', '-p', '{"spec":{"holderIdentity":"other"}}']);
  await a.advance(2000);
  expect([await a.outcome, (await specOf('taken'))?.holderIdentity]).toEqual(['lost', 'other']);
});

it('leads on through a new label, a deleted Lease and a restart of the API server', async () => {
  const a = startCandidate('sturdy', 'a');
  await until(() => a.state.leading);
  await env.cluster.kubectl(['label', 'lease', 'sturdy', 'team=ml']);
  await a.advance(2000);
  await env.cluster.kubectl(['delete', 'lease', 'sturdy']);
  await a.advance(2000);
  await env.cluster.restartApiServer({ whileDown: () => a.advance(2000) });
  await a.advance(2000);
  expect([a.says('Cannot renew'), a.state.leading]).toEqual([true, true]);
  expect(await specOf('sturdy')).toMatchObject({
    holderIdentity: 'a',
    renewTime: '2025-01-01T00:00:08.000000Z',
  });
});

it('polls when it may not watch', async () => {
  const a = startCandidate('polled', 'a');
  await until(() => a.state.leading);
  const b = startCandidate('polled', 'b', {}, await userWith('get,create,update'));
  await until(() => b.says('polling'));
  a.stop.abort();
  await a.outcome;
  await b.advance(2400);
  expect(await specOf('polled')).toMatchObject({ holderIdentity: 'b' });
});

it.each([
  ['no permissions', {}, () => env.cluster.kubeconfigFor('nobody'), 'needs get, create and update on leases'],
  ['only permission to read', {}, () => userWith('get'), 'cannot create resource "leases"'],
  ['a missing namespace', { namespace: 'absent' }, undefined, 'the namespace absent does not exist'],
  ['an invalid name', { name: 'Not_Valid' }, undefined, 'RFC 1123'],
])('says in one line what is wrong, given %s', async (_, options, kubeconfig, text) => {
  const error = await startCandidate('refused', 'a', options, await kubeconfig?.()).outcome;
  expect(error).toBeInstanceOf(ConfigError);
  expect(String(error).split('\n')).toEqual([expect.stringContaining(text)]);
});
