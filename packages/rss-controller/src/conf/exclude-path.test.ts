import { describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { BASE, CoordinatorsEnv, pod } from '../drain/coordinators.fixture.ts';
import { settled, shuffleOf, summary } from '../objects/cluster.fixture.ts';

const [FIRST, SECOND] = [`${BASE}-0`, `${BASE}-1`];
const shuffle = shuffleOf();
const notReading = [FIRST, SECOND];

const pathIn = (cluster) =>
  /file\.path (.*)/.exec(cluster.get('ConfigMap', 'conf').data['coordinator.conf'])[1];

/** As version 0.1.0 leaves a RemoteShuffleService. */
function withBarePath(cluster = settled(shuffle), immutable = false) {
  cluster.edit('ConfigMap', 'conf', (map) => {
    map.data['coordinator.conf'] = map.data['coordinator.conf'].replace('file://', '');
    map.immutable = immutable;
  });
  return cluster;
}

describe('a bare path of the exclude file', () => {
  test('gets file://, which restarts nothing and holds nothing up', () => {
    const cluster = withBarePath();
    expect(cluster.supporting(shuffle)).toMatchObject({ isConfigured: true, problems: [] });
    expect([cluster.settle(shuffle), pathIn(cluster)]).toEqual([
      ['patch ConfigMap conf'],
      'file:///config/exclude_nodes',
    ]);
  });

  test.each([
    [[], []],
    [
      notReading,
      [{ reason: 'ExcludeFileNotRead', message: expect.stringContaining('to file:///config/exclude_nodes') }],
    ],
  ])(
    'stays in an immutable ConfigMap and restarts nothing, and is a problem only if %j do not read it',
    (notReading, problems) => {
      const plan = withBarePath(undefined, true).supporting(shuffle, { notReading });
      expect([summary(plan), plan.isConfigured, plan.problems]).toEqual([[], true, problems]);
    },
  );
});

describe('coordinators that do not read the exclude file', () => {
  test('restart once each, one at a time, after the ConfigMap has the URL', () => {
    const cluster = withBarePath();
    const next = () => cluster.apply(cluster.supporting(shuffle, { notReading }));
    expect([next(), next(), next()]).toEqual([['patch ConfigMap conf'], [`patch Deployment ${FIRST}`], []]);
    cluster.reportReady();
    expect(next()).toEqual([`patch Deployment ${SECOND}`]);
    cluster.reportReady();
    expect([next(), cluster.settle(shuffle)]).toEqual([[], []]);
  });

  test('are those that have loaded nothing for longer than their check interval and the delivery', () => {
    const env = new CoordinatorsEnv();
    env.stale.add('b');
    const restarted = (ms) => {
      env.sandbox.now += ms;
      return env.run().filter((write) => !write.includes('Pod'));
    };
    env.drain();
    expect([restarted(89_999), restarted(1)]).toEqual([[], [`patch Deployment ${SECOND}`]]);

    env.sandbox.remove(Pods, 'b');
    env.sandbox.put(Pods, pod('c', 1));
    env.cluster.reportReady();
    expect([restarted(600_000), env.step]).toEqual([[], 'Emptying']);
  });
});

test('a new excludeNodesFilePath restarts each coordinator once, even while the old path is bare', () => {
  const cluster = withBarePath();
  const moved = shuffleOf({ coordinator: { excludeNodesFilePath: '/my config/nodes' } });
  const restarts = cluster.settle(moved).filter((write) => !write.includes('ConfigMap'));
  expect([restarts, pathIn(cluster)]).toEqual([
    [`patch Deployment ${FIRST}`, `patch Deployment ${SECOND}`],
    'file:///my config/nodes',
  ]);
});
