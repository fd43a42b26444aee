import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { type ElectionOptions, ManualClock, runElected } from '@muster/controller-runtime';
import { ConfigError, connect, type KubeClient, Leases } from '@muster/kube-client';
import { type Cluster, startControlPlane } from '@muster/local-cluster';

// Each contender has a manual clock, so that nothing here depends on how fast the machine is.

const namespace = 'default';
const cleanUps: (() => Promise<void>)[] = [];
let cluster: Cluster;
let admin: KubeClient;

beforeAll(async () => {
  cluster = await startControlPlane({ controllerManager: false });
  admin = connect({ kubeconfig: cluster.kubeconfig });
}, 600_000);
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

async function until(holds: () => unknown): Promise<void> {
  while (!(await holds())) await setTimeout(10);
}

const specOf = async (name: string) => (await admin.get(Leases, { namespace, name }))?.spec;

function contend(
  name: string,
  identity: string,
  options: Partial<ElectionOptions> = {},
  kubeconfig = cluster.kubeconfig,
) {
  const client = connect({ kubeconfig });
  const clock = new ManualClock();
  const stop = new AbortController();
  const said: string[] = [];
  const say = (_: object, message: string) => void said.push(message);
  const log = { debug: say, info: say, warn: say, error: say };
  const state = { leading: false, assertLeading: () => {} };
  const outcome = runElected(
    { client, namespace, name, identity, clock, log, signal: stop.signal, ...options },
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
    /** Lets time pass, once the contender is asleep, and waits until it is asleep again. */
    async pass(ms: number) {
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
  await cluster.kubectl(['create', 'role', user, `--verb=${verbs}`, '--resource=leases']);
  await cluster.kubectl(['create', 'rolebinding', user, `--role=${user}`, `--user=${user}`]);
  await until(() => cluster.kubectl(['auth', 'can-i', 'get', 'leases', `--as=${user}`]).catch(() => false));
  return cluster.kubeconfigFor(user);
}

it('elects one of two, and hands over on release with no time passing', async () => {
  const both = [contend('pair', 'a'), contend('pair', 'b')] as const;
  await until(() => both.some(({ state }) => state.leading));
  const [leader, standby] = both[0].state.leading ? both : [both[1], both[0]];
  await standby.pass(2400);
  await leader.pass(2000);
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
  const a = contend('frozen', 'a');
  await until(() => a.state.leading);
  const b = contend('frozen', 'b');
  await b.pass(14_999);
  expect(b.state.leading).toBe(false);
  await b.pass(1);
  await until(() => b.state.leading);

  a.clock.jump(15_000);
  expect(a.state.assertLeading).toThrow('no longer holds the Lease default/frozen');
  expect(await a.outcome).toBe('lost');
  expect(await specOf('frozen')).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
});

it('ends its term when the Lease is given to another', async () => {
  const a = contend('taken', 'a');
  await until(() => a.state.leading);
  await cluster.kubectl(['patch', 'lease', 'taken', '-p', '{"spec":{"holderIdentity":"other"}}']);
  await a.pass(2000);
  expect([await a.outcome, (await specOf('taken'))?.holderIdentity]).toEqual(['lost', 'other']);
});

it('leads on through a new label, a deleted Lease and a restart of the API server', async () => {
  const a = contend('sturdy', 'a');
  await until(() => a.state.leading);
  await cluster.kubectl(['label', 'lease', 'sturdy', 'team=ml']);
  await a.pass(2000);
  await cluster.kubectl(['delete', 'lease', 'sturdy']);
  await a.pass(2000);
  await cluster.restartApiServer({ whileDown: () => a.pass(2000) });
  await a.pass(2000);
  expect([a.says('Cannot renew'), a.state.leading]).toEqual([true, true]);
  expect(await specOf('sturdy')).toMatchObject({
    holderIdentity: 'a',
    renewTime: '2025-01-01T00:00:08.000000Z',
  });
}, 180_000);

it('polls when it may not watch', async () => {
  const a = contend('polled', 'a');
  await until(() => a.state.leading);
  const b = contend('polled', 'b', {}, await userWith('get,create,update'));
  await until(() => b.says('polling'));
  a.stop.abort();
  await a.outcome;
  await b.pass(2400);
  expect(await specOf('polled')).toMatchObject({ holderIdentity: 'b' });
});

it.each([
  ['no rights', {}, () => cluster.kubeconfigFor('nobody'), 'needs get, create and update on leases'],
  ['only the right to read', {}, () => userWith('get'), 'cannot create resource "leases"'],
  ['a missing namespace', { namespace: 'absent' }, undefined, 'the namespace absent does not exist'],
  ['an invalid name', { name: 'Not_Valid' }, undefined, 'RFC 1123'],
])('says in one line what is wrong, given %s', async (_, options, kubeconfig, text) => {
  const error = await contend('refused', 'a', options, await kubeconfig?.()).outcome;
  expect(error).toBeInstanceOf(ConfigError);
  expect(String(error).split('\n')).toEqual([expect.stringContaining(text)]);
});
