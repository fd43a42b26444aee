import { describe, expect, test } from '@jest/globals';
import { Deployments, Pods } from '@muster/kube-client';
import { BASE, CoordinatorsEnv, pod } from './coordinators.fixture.ts';
import { FILES } from '../objects/cluster.fixture.ts';
import { catchUp, putServer, recordOf, SET } from '../running.fixture.ts';
import { EXPIRY_KEY } from '../conf/expiry.ts';

const KIND = 'RemoteShuffleService';
const MINUTE = 60_000;

const setServerConf = (env, text) => {
  env.cluster.edit('ConfigMap', 'conf', ({ data }) => (data['server.conf'] = text));
  return env.wait(0);
};
const deleteConfigMap = (env) => (env.cluster.delete('ConfigMap', 'conf'), env.wait(0));
const isDeleted = (env, ordinal = 1) => {
  const server = env.sandbox.get(Pods, `${SET}-${ordinal}`);
  return !server || server.metadata.deletionTimestamp !== undefined;
};
const beginDeletion = (env) =>
  env.cluster.edit(KIND, 'demo', ({ metadata }) => (metadata.deletionTimestamp = '2030-01-01T00:00:00Z'));

/** Its shuffle servers are idle, and report no settings, as before Uniffle 0.10. */
function withExpiry(expiry) {
  const env = new CoordinatorsEnv();
  env.load = { applications: 0, total: 1 };
  return setServerConf(env, `${EXPIRY_KEY} ${expiry}`);
}

describe('a quiet period of five minutes stays that long when, in the drain,', () => {
  test.each([
    ['the ConfigMap is deleted', deleteConfigMap],
    ['server.conf is removed', (env) => setServerConf(env, undefined)],
    ['server.conf becomes unreadable', (env) => setServerConf(env, 'path C:\\users')],
    ['the expiry is removed', (env) => setServerConf(env, '')],
    ['the expiry is lowered', (env) => setServerConf(env, `${EXPIRY_KEY} 2000`)],
    ['the expiry becomes one that Uniffle refuses', (env) => setServerConf(env, `${EXPIRY_KEY} 5s`)],
    [
      'the expiry is lowered twice',
      (env) => setServerConf(setServerConf(env, '').wait(0), `${EXPIRY_KEY} 2000`),
    ],
    [
      'the ConfigMap is deleted with the RemoteShuffleService',
      (env) => (beginDeletion(env), deleteConfigMap(env)),
    ],
  ])('%s', (_, change) => {
    const env = change(withExpiry(600_000).drain());
    expect([isDeleted(env.wait(5 * MINUTE)), env.reason]).toEqual([
      false,
      expect.stringContaining('quiet period of 300 s'),
    ]);
    expect(isDeleted(env.wait(2000))).toBe(true);
  });
});

test('a lowered expiry applies to a pod that was created well after the edit, and not to an earlier one', () => {
  const periodOfPodCreatedAfter = (ms) => {
    const env = setServerConf(withExpiry(600_000), `${EXPIRY_KEY} 20000`).wait(ms);
    env.cluster.delete('Pod', `${SET}-1`);
    return /quiet period of (\d+) s/.exec(env.drain().reason)[1];
  };
  expect([periodOfPodCreatedAfter(MINUTE), periodOfPodCreatedAfter(6 * MINUTE)]).toEqual(['300', '10']);
});

describe('a pod that mounts another ConfigMap than the spec names', () => {
  function drainMounting(env, name) {
    env.cluster.delete('Pod', `${SET}-1`);
    putServer(env.cluster, 1, { 'muster/drain': 'true' });
    env.sandbox.edit(Pods, `${SET}-1`, {
      spec: { volumes: [{ name: 'configuration', configMap: { name } }] },
    });
    return env.wait(0);
  }

  test('keeps the expiry that was recorded from that one, whenever it was created', () => {
    const env = withExpiry(600_000);
    env.cluster.put({ kind: 'ConfigMap', metadata: { name: 'next' }, data: FILES });
    env.cluster.edit(KIND, 'demo', ({ spec }) => (spec.configMapName = 'next'));
    deleteConfigMap(env).wait(6 * MINUTE);
    expect([recordOf(env.cluster).conf.expiryMs, drainMounting(env, 'conf').reason]).toEqual([
      60_000,
      expect.stringContaining('quiet period of 300 s'),
    ]);
  });

  test('keeps the expiry that the drain has read there', () => {
    const env = withExpiry(4000);
    env.load.configuredExpiryMs = 600_000;
    drainMounting(env, 'earlier').load = { applications: 0, total: 1 };
    expect([isDeleted(env.wait(MINUTE)), env.reason]).toEqual([
      false,
      expect.stringContaining('quiet period of 300 s'),
    ]);
  });

  test('has no period if that one has never been read', () => {
    const env = drainMounting(withExpiry(4000), 'earlier').wait(60 * MINUTE);
    expect([isDeleted(env), env.reason]).toEqual([false, expect.stringContaining('waits for a ConfigMap')]);
  });
});

test('the netty port of a deleted ConfigMap is still in the ids of a shuffle server that nobody lists', () => {
  const env = deleteConfigMap(setServerConf(withExpiry(4000), 'rss.server.netty.port 17001')).drain();
  expect(recordOf(env.cluster).drains[0].ids).toContain('10.0.0.1-19997-17001');
});

describe('without a usable ConfigMap an upgrade', () => {
  function upgrade(env) {
    env.cluster.edit(KIND, 'demo', ({ spec }) => (spec.shuffleServer.sync = true));
    env.run();
    catchUp(env.cluster);
    return env.wait(0);
  }

  test('removes no shuffle server, says why, and goes on once it is back', () => {
    const env = upgrade(withExpiry(4000));
    const conf = env.cluster.get('ConfigMap', 'conf');
    expect([isDeleted(deleteConfigMap(env).wait(MINUTE)), env.step]).toEqual([false, 'Emptying']);
    expect(env.reason).toContain(`The drain of ${SET}-1 waits for ConfigMap conf to be usable`);
    env.cluster.put(conf);
    expect(isDeleted(env.wait(0))).toBe(true);
  });

  test.each([undefined, `${EXPIRY_KEY} 60s`])('starts no drain, if server.conf is %j', (text) => {
    const env = upgrade(setServerConf(withExpiry(4000), text));
    expect([recordOf(env.cluster).drains, env.cluster.get(KIND, 'demo').status.phase]).toEqual([
      [],
      'Upgrading',
    ]);
    expect(env.cluster.get(KIND, 'demo').status.drains[0]).toMatchObject({
      step: 'Queued',
      waitingFor: expect.stringContaining('ConfigMap conf to be usable'),
    });
  });
});

test('a teardown without an exclude file stops the coordinators, and only then starts the quiet period', () => {
  const env = withExpiry(4000);
  beginDeletion(env);
  env.cluster.delete('ConfigMap', BASE);
  env.wait(0).wait(MINUTE);
  expect([env.sandbox.names(Deployments), isDeleted(env)]).toEqual([[], false]);
  expect(env.reason).toContain('waits for the coordinators to stop');
  for (const name of ['a', 'b']) env.sandbox.remove(Pods, name);
  expect([isDeleted(env.wait(0).wait(2999)), isDeleted(env.wait(1000))]).toEqual([false, true]);
});

test('a teardown stops a coordinator that does not read the exclude file, and no other', () => {
  const env = withExpiry(4000);
  env.stale.add('b');
  beginDeletion(env);
  env.wait(0).wait(2 * MINUTE);
  expect([env.sandbox.names(Deployments), isDeleted(env)]).toEqual([[`${BASE}-0`], false]);
  env.sandbox.remove(Pods, 'b');
  expect(isDeleted(env.wait(0).wait(MINUTE))).toBe(true);
});

test('a coordinator beyond a lowered count must confirm an exclusion for as long as it runs', () => {
  const env = withExpiry(4000);
  env.sandbox.put(Pods, pod('surplus', 7));
  env.stale.add('surplus');
  expect([isDeleted(env.drain().wait(MINUTE)), env.reason]).toEqual([
    false,
    expect.stringContaining('coordinator surplus to load'),
  ]);
});
