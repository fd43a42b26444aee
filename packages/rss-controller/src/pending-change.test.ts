import { expect, test } from '@jest/globals';
import { catchUp, putServer, reconcile, recordOf, running, SET } from './running.fixture.ts';

const KIND = 'RemoteShuffleService';

function settle(cluster) {
  for (let round = 0; round < 5; round += 1) reconcile(cluster);
  return cluster.get(KIND, 'demo').status;
}

/** Every shuffle server has the newest template. */
function upToDate(shuffleServer = {}) {
  const cluster = running(shuffleServer);
  cluster.edit('StatefulSet', SET, ({ status }) => (status.updateRevision = 'old'));
  settle(cluster);
  return cluster;
}

const editSpec = (change) => (cluster) =>
  cluster.edit(KIND, 'demo', ({ spec }) => Object.assign(spec.shuffleServer, change));
const addLine = (line) => (cluster) =>
  cluster.edit('ConfigMap', 'conf', ({ data }) => (data['server.conf'] += `\n${line}`));

test.each([
  ['nothing', () => undefined, undefined],
  ['the image', editSpec({ image: 'uniffle:2' }), 'Template'],
  ['the replicas', editSpec({ replicas: 3 }), 'Replicas'],
  ['only the strategy', editSpec({ upgradeStrategy: { type: 'FullRestart' } }), undefined],
  [
    'the newest revision, after a partial upgrade',
    (cluster) => (
      editSpec({ upgradeStrategy: { type: 'PartitionUpgrade', partition: 1 } })(cluster),
      catchUp(cluster)
    ),
    'OutdatedServers',
  ],
  ['the newest revision, after a full upgrade, as when a webhook stamps it', catchUp, undefined],
  ['a property in server.conf', addLine('rss.server.buffer.capacity 1g'), 'ServerConf'],
  ['a comment in server.conf', addLine('# note'), undefined],
  [
    "only Muster's lines in server.conf, which it restores",
    (cluster) => cluster.edit('ConfigMap', 'conf', ({ data }) => (data['server.conf'] = '')),
    undefined,
  ],
])(
  'after a change of %s, the status and the record have the pending change that applies',
  (_, change, expected) => {
    const cluster = upToDate();
    change(cluster);
    expect([settle(cluster).pendingChange, recordOf(cluster).pendingChange]).toEqual([expected, expected]);
  },
);

test('an edit of server.conf is pending until the last shuffle server from before it is replaced', () => {
  const cluster = upToDate();
  addLine('a b')(cluster);
  settle(cluster);
  cluster.sandbox.now += 60_000;
  const replace = (ordinal) => (
    cluster.delete('Pod', `${SET}-${ordinal}`),
    putServer(cluster, ordinal),
    settle(cluster)
  );
  expect([replace(1).pendingChange, replace(0).pendingChange]).toEqual(['ServerConf', undefined]);
});

test.each([
  ['no pod was created meanwhile', false, undefined],
  ['a pod has started with them', true, 'ServerConf'],
])('edits of server.conf that are undone, when %s', (_, createsPod, expected) => {
  const cluster = upToDate();
  const { data } = cluster.get('ConfigMap', 'conf');
  for (const line of ['a b', 'c d']) {
    addLine(line)(cluster);
    settle(cluster);
  }
  cluster.sandbox.now += 60_000;
  if (createsPod) {
    cluster.delete('Pod', `${SET}-1`);
    putServer(cluster, 1);
  }
  cluster.edit('ConfigMap', 'conf', (map) => (map.data = data));
  expect(settle(cluster).pendingChange).toBe(expected);
});

test('an upgrade shows its progress, and a later edit that lacks a sync is pending beside it', () => {
  const cluster = upToDate();
  editSpec({ image: 'uniffle:2', sync: true })(cluster);
  settle(cluster);
  catchUp(cluster);
  cluster.edit('Pod', `${SET}-1`, ({ metadata }) => (metadata.labels['controller-revision-hash'] = 'new'));
  const status = settle(cluster);
  expect([status.upgrade, status.pendingChange]).toEqual([
    { type: 'FullUpgrade', total: 2, done: 1 },
    undefined,
  ]);
  expect(status.reason).toMatch(/^FullUpgrade: 1 of 2 shuffle servers done\. The drain of/);
  editSpec({ image: 'uniffle:3' })(cluster);
  expect(settle(cluster).pendingChange).toBe('Template');
});
