import { describe, expect, test } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { Deployments, Pods } from '@muster/kube-client';
import { trimCoordinator } from '../coordinator-source.ts';
import { PODS_POLL } from '../readiness.ts';
import { putServer, reconcile, recordOf, running, SET } from '../running.fixture.ts';
import { LISTED_POLL, WATCHED_POLL } from './observe-coordinators.ts';

const BASE = 'rss-coordinator-demo';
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

/** A RemoteShuffleService with coordinator pods `a` and `b`, which have no label but `app`, as any new one. */
class Env {
  cluster = running({});
  sandbox = this.cluster.sandbox;
  /** Pods whose coordinator has not loaded the exclude file. */
  stale = new Set();
  /** Pods that a list finds although the operator's watch has not reported them. */
  unreported = [];
  /** By Deployment name: a generation that a list finds although the operator's watch has not reported it. */
  unreportedGenerations = {};
  load = { applications: 1, total: 1 };

  constructor() {
    this.sandbox.put(Pods, pod('a', 0));
    this.sandbox.put(Pods, pod('b', 1));
  }

  get polls() {
    return this.sandbox.polls.map(({ key }) => key).filter((key) => key.includes('coordinator'));
  }
  get step() {
    return recordOf(this.cluster).drains[0]?.step;
  }
  get reason() {
    return this.sandbox.get(RemoteShuffleService, 'demo').status.reason;
  }

  drain() {
    putServer(this.cluster, 1, { 'muster/drain': 'true' });
    this.run();
    return this;
  }

  wait(ms) {
    this.sandbox.now += ms;
    this.run();
    return this;
  }

  /** Reconciles and answers every poll but `unanswered`, until nothing changes any more. Returns the writes. */
  run(unanswered) {
    return Array.from({ length: 12 }).flatMap(() => {
      const writes = reconcile(this.cluster);
      this.answerPolls(unanswered);
      return writes;
    });
  }

  answerPolls(unanswered) {
    for (const poll of this.sandbox.polls)
      if (poll.key !== unanswered) this.sandbox.setPollResult(poll.key, this.#answer(poll));
  }

  #answer({ key, target }) {
    const stored = this.sandbox.list(Pods).filter(({ metadata }) => metadata.labels.app);
    const byName = new Map([...stored, ...this.unreported].map((each) => [each.metadata.name, each]));
    const pods = [...byName.values()].map(trimCoordinator);
    const deployments = this.sandbox.list(Deployments).map(({ metadata: { name, uid, generation } }) => ({
      uid,
      generation: this.unreportedGenerations[name] ?? generation,
    }));
    if (key === PODS_POLL) return pods;
    if (key === WATCHED_POLL) return target.map(({ name }) => this.#reply(name));
    if (key === LISTED_POLL)
      return { pods, deployments, replies: pods.map(({ metadata }) => this.#reply(metadata.name)) };
    return this.load;
  }

  #reply(name) {
    const lines = this.cluster.get('ConfigMap', BASE).data.exclude_nodes.split('\n').filter(Boolean);
    return {
      name,
      servers: { listed: [], excluded: [], lost: [], loaded: this.stale.has(name) ? 0 : lines.length },
    };
  }
}

function pod(name, index, labels = {}) {
  return {
    metadata: {
      namespace: 'spark',
      name,
      uid: `uid-${name}`,
      labels: { app: `${BASE}-${index}`, ...labels },
    },
    status: { phase: 'Running', podIP: `10.0.1.${index}` },
  };
}

test('pods without our label are found by a list, labelled, and told of the exclude file', () => {
  const env = new Env().drain();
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
    const env = new Env().drain().wait(QUIET_MS - 1);
    expect(env.polls).toContain(LISTED_POLL);
    env.wait(1);
    expect([env.step, env.polls, env.run()]).toEqual(['Emptying', [WATCHED_POLL], []]);
  });

  test('for a coordinator to load the exclude file', () => {
    const env = new Env();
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
    const env = new Env().drain().wait(QUIET_MS);
    expect(env.polls).not.toContain(LISTED_POLL);
    change(env);
    reconcile(env.cluster);
    expect(env.polls).toContain(LISTED_POLL);
  });
});

describe('the watch alone', () => {
  test('does not confirm an exclusion', () => {
    const env = new Env();
    env.stale.add('b');
    env.drain().stale.clear();
    env.run(LISTED_POLL);
    expect(env.step).toBe('Excluding');
    env.run();
    expect(env.step).toBe('Emptying');
  });

  function idle() {
    const env = new Env().drain().wait(QUIET_MS).wait(3_600_000);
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
  const env = new Env().drain().wait(QUIET_MS);
  env.sandbox.edit(Pods, 'b', RESTARTED);
  env.wait(0).wait(QUIET_MS).load = { applications: 0, total: 1 };
  expect(env.run()).toContain(DELETION);
});

test('a quiet period that was recorded without its coordinators goes on', () => {
  const env = new Env().drain().wait(QUIET_MS);
  const record = recordOf(env.cluster);
  const { quiet } = record.drains[0];
  record.drains[0].quiet = { total: quiet.total, since: quiet.since };
  const annotations = { 'muster/record': JSON.stringify(record) };
  env.sandbox.edit(RemoteShuffleService, 'demo', { metadata: { annotations } });
  expect(recordOf(env.wait(0).cluster).drains[0].quiet).toEqual(quiet);
});

test('announcing the exclude file discards the list only if the announcement was built from it', () => {
  const env = new Env().drain().wait(QUIET_MS);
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
  const env = new Env();
  env.cluster.reportReady(`${BASE}-1`, 0);
  expect([env.run(), env.polls]).toEqual([[], [PODS_POLL]]);
});

test('a coordinator that cannot start is listed once, and its problem then comes from the watch', () => {
  const env = new Env();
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
