import { describe, expect, test } from '@jest/globals';
import { settled, shuffleOf, summary } from '../objects/cluster.fixture.ts';

const URL_ANNOTATION = 'muster/exclude-file-url';
const [FIRST, SECOND] = ['rss-coordinator-demo-0', 'rss-coordinator-demo-1'];
const shuffle = shuffleOf();

const pathIn = (cluster) =>
  /file\.path (.*)/.exec(cluster.get('ConfigMap', 'conf').data['coordinator.conf'])[1];

function putBarePath(cluster, immutable = false) {
  cluster.edit('ConfigMap', 'conf', (map) => {
    map.data['coordinator.conf'] = map.data['coordinator.conf'].replace('file://', '');
    map.immutable = immutable;
  });
  return cluster;
}

/** As version 0.1.0 leaves a RemoteShuffleService. */
function withBarePath(immutable = false) {
  const cluster = putBarePath(settled(shuffle), immutable);
  for (const name of [FIRST, SECOND])
    cluster.edit('Deployment', name, ({ metadata, spec }) => {
      delete spec.template.metadata.annotations[URL_ANNOTATION];
      delete metadata.annotations?.['muster/written'];
    });
  cluster.reportReady();
  return cluster;
}

describe('a bare path of the exclude file', () => {
  test('gets file://, and then each coordinator restarts once, one at a time, and no shuffle server', () => {
    const cluster = withBarePath();
    const next = () => cluster.apply(cluster.supporting(shuffle));
    expect([next(), pathIn(cluster)]).toEqual([['patch ConfigMap conf'], 'file:///config/exclude_nodes']);
    expect([next(), next()]).toEqual([[`patch Deployment ${FIRST}`], []]);
    cluster.reportReady();
    expect(cluster.settle(shuffle)).toEqual([`patch Deployment ${SECOND}`]);
  });

  test('that a tool keeps putting back is repaired, restarts nothing again, and holds nothing up', () => {
    const cluster = putBarePath(settled(shuffle));
    const plan = cluster.supporting(shuffle);
    expect([summary(plan), plan.isConfigured, plan.problems]).toEqual([['patch ConfigMap conf'], true, []]);
  });

  test('stays in an immutable ConfigMap, and restarts nothing', () => {
    const plan = withBarePath(true).supporting(shuffle);
    expect([summary(plan), plan.isConfigured, plan.problems]).toEqual([[], true, []]);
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
