import { expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { catchUp, putServer, recordOf, SET } from '../running.fixture.ts';
import { CoordinatorsEnv } from './coordinators.fixture.ts';

const [KIND, MINUTE] = ['RemoteShuffleService', 60_000];
const PULL_FAILS = {
  containerStatuses: [{ name: 'rss-shuffle-server', state: { waiting: { reason: 'ImagePullBackOff' } } }],
};

const names = (env) => env.sandbox.names(Pods).filter((name) => name.startsWith(SET));
const setLimit = (env, limit) =>
  env.cluster.edit(KIND, 'demo', ({ metadata }) => (metadata.annotations['muster/max-draining'] = limit));

/** An upgrade that has replaced the shuffle server 1 with a pod of this status, which no coordinator lists. */
function withReplacement(status) {
  const env = new CoordinatorsEnv();
  env.load = { applications: 0, total: 1 };
  env.cluster.edit(KIND, 'demo', ({ spec }) => (spec.shuffleServer.sync = true));
  env.run();
  catchUp(env.cluster);
  env.wait(0).wait(MINUTE);
  env.sandbox.remove(Pods, `${SET}-1`);
  putServer(env.cluster, 1);
  env.cluster.edit('Pod', `${SET}-1`, (pod) => {
    Object.assign(pod.metadata, {
      uid: 'new',
      labels: { ...pod.metadata.labels, 'controller-revision-hash': 'new' },
    });
    Object.assign(pod.status, status);
  });
  return env.wait(0);
}

test.each([
  ['cannot pull its image', PULL_FAILS, 0],
  ['has not registered for five minutes', {}, 6 * MINUTE],
])('while a replacement %s, no limit lets the upgrade drain another shuffle server', (_, status, ms) => {
  const env = withReplacement(status).wait(ms);
  setLimit(env, '100%');
  env.wait(0).wait(MINUTE);
  expect([names(env), env.cluster.get(KIND, 'demo').status.drains[1]]).toEqual([
    [`${SET}-0`, `${SET}-1`],
    expect.objectContaining({
      step: 'Queued',
      waitingFor: expect.stringContaining(`the new pod ${SET}-1 to register`),
    }),
  ]);
});

test('a shuffle server that was already being drained stays, once a replacement is seen to fail', () => {
  const env = withReplacement({});
  setLimit(env, '2');
  env.wait(0).cluster.edit('Pod', `${SET}-1`, (pod) => Object.assign(pod.status, PULL_FAILS));
  env.wait(MINUTE);
  expect([names(env), recordOf(env.cluster).drains.map(({ step }) => step)]).toEqual([
    [`${SET}-0`, `${SET}-1`],
    ['Replacing', 'Emptying'],
  ]);
});

test('a corrected spec replaces the failing pod', () => {
  const env = withReplacement(PULL_FAILS);
  env.cluster.edit('StatefulSet', SET, ({ status }) => (status.updateRevision = 'newer'));
  env.cluster.edit(KIND, 'demo', ({ spec }) =>
    Object.assign(spec.shuffleServer, { sync: true, xmxSize: '2G' }),
  );
  env.run();
  env.cluster.edit(
    'StatefulSet',
    SET,
    ({ metadata, status }) => (status.observedGeneration = metadata.generation),
  );
  expect(names(env.wait(0))).toEqual([`${SET}-0`]);
});
