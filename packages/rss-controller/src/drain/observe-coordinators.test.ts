import { describe, expect, test } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { PODS_POLL } from '../readiness.ts';
import { putServer, reconcile, recordOf, SET } from '../running.fixture.ts';
import { BASE, CoordinatorsEnv, pod } from './coordinators.fixture.ts';
import { LISTED_POLL, WATCHED_POLL } from './observe-coordinators.ts';

const MANAGED = { 'muster/managed-by': 'rss-operator' };
const QUIET_MS = 31_000;
const DELETION = `delete Pod ${SET}-1`;
const RESTARTED = {
  status: {
    containerStatuses: [
      { name: 'rss-coordinator', restartCount: 1, state: { running: { startedAt: '2030-01-01T00:00:00Z' } } },
    ],
  },
};

test('pods without our label are found by a list, labelled, and told of the exclude file', () => {
  const env = new CoordinatorsEnv().drain();
  const { resourceVersion } = env.cluster.get('ConfigMap', BASE).metadata;
  for (const name of ['a', 'b']) {
    expect(env.sandbox.get(Pods, name).metadata).toMatchObject({
      labels: MANAGED,
      annotations: { 'muster/exclude-file-version': resourceVersion },
    });
  }
  expect(env.cluster.get('Deployment', `${BASE}-0`).spec.template.metadata.labels).toEqual({
    app: `${BASE}-0`,
  });
});

describe('no pod is listed while a drain waits', () => {
  test('for applications to finish, once the first quiet period is over', () => {
    const env = new CoordinatorsEnv().drain().wait(QUIET_MS - 1);
    expect(env.polls).toContain(LISTED_POLL);
    env.wait(1);
    expect([env.step, env.polls, env.run()]).toEqual(['Emptying', [WATCHED_POLL], []]);
  });

  test('for a coordinator to load the exclude file', () => {
    const env = new CoordinatorsEnv();
    env.stale.add('b');
    expect([env.drain().step, env.polls]).toEqual(['Excluding', [WATCHED_POLL]]);
    expect(env.reason).toContain('coordinator b to load the exclude file');
  });
});

describe('the pods are listed again', () => {
  test.each([
    ['one is deleted', ({ sandbox }) => sandbox.remove(Pods, 'b')],
    ['one stops running', ({ sandbox }) => sandbox.edit(Pods, 'b', { status: { phase: 'Pending' } })],
    [
      'a Deployment counts one that the watch lacks',
      ({ cluster }) => cluster.edit('Deployment', `${BASE}-1`, ({ status }) => (status.replicas = 2)),
    ],
    [
      'a coordinator stops answering',
      ({ sandbox }) => sandbox.setPollResult(WATCHED_POLL, [{ name: 'a', servers: { failure: 'no' } }]),
    ],
    ['one has restarted', ({ sandbox }) => sandbox.edit(Pods, 'b', RESTARTED)],
    [
      'the shuffle server is idle',
      ({ sandbox }) => sandbox.setPollResult('uid-1', { applications: 0, total: 1 }),
    ],
  ])('when %s', (_, change) => {
    const env = new CoordinatorsEnv().drain().wait(QUIET_MS);
    expect(env.polls).not.toContain(LISTED_POLL);
    change(env);
    reconcile(env.cluster);
    expect(env.polls).toContain(LISTED_POLL);
  });
});

describe('the watch alone', () => {
  test('does not confirm an exclusion', () => {
    const env = new CoordinatorsEnv();
    env.stale.add('b');
    env.drain().stale.clear();
    env.run(LISTED_POLL);
    expect(env.step).toBe('Excluding');
    env.run();
    expect(env.step).toBe('Emptying');
  });

  function idle() {
    const env = new CoordinatorsEnv().drain().wait(QUIET_MS).wait(3_600_000);
    env.load = { applications: 0, total: 1 };
    return env;
  }

  test('does not release a shuffle server', () => {
    const env = idle();
    expect([env.run(LISTED_POLL), env.step]).toEqual([[], 'Emptying']);
    expect(env.run()).toContain(DELETION);
  });

  test('cannot hide a coordinator that still assigns the shuffle server', () => {
    const env = idle();
    env.unreported.push(pod('c', 1, MANAGED));
    env.stale.add('c');
    expect(env.run().filter((write) => write === DELETION)).toEqual([]);
    expect(env.step).toBe('Excluding');
  });

  test.each([
    ['started', (env) => env.unreported.push(pod('c', 1))],
    [
      'restarted',
      (env) =>
        env.unreported.push({ ...pod('b', 1), status: { ...pod('b', 1).status, ...RESTARTED.status } }),
    ],
    ['came and went', (env) => (env.unreportedGenerations[`${BASE}-1`] = 99)],
  ])('cannot hide a coordinator that %s, and may have assigned it before loading the file', (_, change) => {
    const env = idle();
    change(env);
    expect(env.run()).not.toContain(DELETION);
    env.sandbox.now += QUIET_MS - 1;
    expect(env.run()).not.toContain(DELETION);
    env.sandbox.now += 1;
    expect(env.run()).toContain(DELETION);
  });
});

test('a coordinator that restarted long before the last application ends does not delay the release', () => {
  const env = new CoordinatorsEnv().drain().wait(QUIET_MS);
  env.sandbox.edit(Pods, 'b', RESTARTED);
  env.wait(0).wait(QUIET_MS).load = { applications: 0, total: 1 };
  expect(env.run()).toContain(DELETION);
});

test('a quiet period that was recorded without its coordinators goes on', () => {
  const env = new CoordinatorsEnv().drain().wait(QUIET_MS);
  const record = recordOf(env.cluster);
  const { quiet } = record.drains[0];
  record.drains[0].quiet = { total: quiet.total, since: quiet.since };
  const annotations = { 'muster/record': JSON.stringify(record) };
  env.sandbox.edit(RemoteShuffleService, 'demo', { metadata: { annotations } });
  expect(recordOf(env.wait(0).cluster).drains[0].quiet).toEqual(quiet);
});

test('announcing the exclude file discards the list only if the announcement was built from it', () => {
  const env = new CoordinatorsEnv().drain().wait(QUIET_MS);
  env.sandbox.setPollResult('uid-1', { applications: 0, total: 1 });
  const showOldVersion = () =>
    env.sandbox.edit(Pods, 'b', { metadata: { annotations: { 'muster/exclude-file-version': 'old' } } });

  // A watch that lags may ask for this patch in every reconcile, and the list has to be able to answer all the same.
  showOldVersion();
  expect([reconcile(env.cluster), env.polls]).toEqual([['patch Pod b'], [WATCHED_POLL, LISTED_POLL]]);

  showOldVersion();
  env.answerPolls('uid-1');
  expect(reconcile(env.cluster)).toContain('patch Pod b');
  expect(env.polls).not.toContain(LISTED_POLL);
});

test('a coordinator that is only starting causes no write', () => {
  const env = new CoordinatorsEnv();
  env.cluster.reportReady(`${BASE}-1`, 0);
  expect([env.run(), env.polls]).toEqual([[], [PODS_POLL]]);
});

test('a coordinator that cannot start is listed once, and its problem then comes from the watch', () => {
  const env = new CoordinatorsEnv();
  const waitFor = (reason) => {
    const containerStatuses = [{ name: 'rss-coordinator', state: { waiting: { reason } } }];
    env.sandbox.edit(Pods, 'b', { status: { containerStatuses } });
  };
  env.cluster.reportReady(`${BASE}-1`, 0);
  waitFor('ErrImagePull');
  expect([env.run(), env.polls]).toEqual([['patch Pod a', 'patch Pod b'], []]);
  waitFor('ImagePullBackOff');
  reconcile(env.cluster);
  expect(env.reason).toContain('coordinators (1 of 2 ready): b is in ImagePullBackOff');
});

test("one drain's writes to the exclude file do not pass for repeats of the last drain's", () => {
  const env = new CoordinatorsEnv();
  const readmit = () => {
    env.drain();
    putServer(env.cluster, 1);
    return env.sandbox.plan().actions.find(({ resource }) => resource.kind === 'ConfigMap');
  };
  const first = readmit();
  env.run();
  const second = readmit();
  expect(second.body).toEqual(first.body);
  expect(second.intent).not.toEqual(first.intent);
});

describe('the polls of a drain', () => {
  // The polls for the names of applications are slow from the start.
  const backOffs = ({ sandbox }) =>
    sandbox.polls.filter(({ key }) => !key.startsWith('application')).map(({ backOff }) => backOff);

  test('back off while it waits for the same thing, and less far once a release may be near', () => {
    const env = new CoordinatorsEnv().drain().wait(QUIET_MS);
    const busy = { waitingFor: expect.stringContaining('1 application to finish'), maxMs: undefined };
    const before = backOffs(env);
    expect([before, backOffs(env.wait(60_000))]).toEqual([[busy, busy], before]);
    env.load = { applications: 0, total: 2 };
    const quiet = { waitingFor: expect.stringContaining('quiet period'), maxMs: 3000 };
    expect(backOffs(env.wait(0))).toEqual([quiet, quiet, quiet]);
  });

  test('that have backed off leave the status as it is between two results', () => {
    const { sandbox } = new CoordinatorsEnv().drain().wait(QUIET_MS);
    sandbox.now += 20_000;
    expect(sandbox.reconcile()).toEqual([]);
  });

  test('release no shuffle server on an old list of coordinators', () => {
    const env = new CoordinatorsEnv();
    env.load = { applications: 0, total: 1 };
    env.drain().sandbox.now += QUIET_MS;
    expect(env.run(LISTED_POLL)).not.toContain(DELETION);
    expect(env.run()).toContain(DELETION);
  });
});
