import { describe, expect, it } from '@jest/globals';
import { Cluster, FILES, settled, shuffleOf, summary } from '../objects/cluster.fixture.ts';
import { objectLookups, releaseConfigMap, serverConf, serverSetOf } from '../objects/index.ts';

const LABEL = 'uniffle.apache.org/owner-label';
const shuffle = shuffleOf();
const ownerLabelOf = (cluster: Cluster, name = 'conf') =>
  cluster.get('ConfigMap', name).metadata.labels?.[LABEL];

it('sets the ports, the quorum and the full path of the exclude file, and takes no ownership', () => {
  const cluster = settled(
    shuffleOf({ coordinator: { count: 1, rpcPort: 20000 }, shuffleServer: { httpPort: 8080 } }),
  );
  const { data, metadata } = cluster.get('ConfigMap', 'conf');
  expect(data).toEqual({
    'coordinator.conf':
      'rss.rpc.server.port 20000\nrss.jetty.http.port 19996\nrss.coordinator.exclude.nodes.file.path file:///config/exclude_nodes',
    'server.conf':
      'rss.rpc.server.port 19997\nrss.jetty.http.port 8080\nrss.coordinator.quorum rss-coordinator-demo-0-headless:20000',
    'log4j2.xml': '',
  });
  expect([metadata.labels, metadata.ownerReferences]).toEqual([{ [LABEL]: 'demo' }, undefined]);
});

it('edits only the version that it read, and starts no coordinator before that is done', () => {
  const cluster = new Cluster();
  const { resourceVersion } = cluster.get('ConfigMap', 'conf').metadata;
  const plan = cluster.supporting(shuffle);
  expect(plan.actions?.filter(({ verb }) => verb === 'patch')).toMatchObject([
    { body: { metadata: { resourceVersion } } },
  ]);
  cluster.apply(plan);
  expect([plan.isConfigured, cluster.names('Deployment'), cluster.supporting(shuffle).isConfigured]).toEqual([
    false,
    [],
    true,
  ]);
});

describe('the base path', () => {
  function basePath(shuffleServer: object) {
    const given = shuffleOf({ shuffleServer });
    const cluster = new Cluster({ ...FILES, 'server.conf': 'rss.storage.basePath /mine' });
    cluster.settle(given);
    return serverConf(given, cluster.observed)?.get('rss.storage.basePath');
  }
  const readOnly = {
    volumes: ['configMap', 'secret', 'projected', 'downwardAPI'].map((name) => ({ name, [name]: {} })),
    volumeMounts: [
      ...['configMap', 'secret', 'projected', 'downwardAPI'].map((name) => ({ name, mountPath: `/${name}` })),
      { name: 'x', mountPath: '/x', readOnly: true },
    ],
  };

  it('has every writable mount but the logs, sorted', () => {
    const volumeMounts = [...readOnly.volumeMounts, { name: 'claim', mountPath: '/b/' }];
    const hostPathMounts = { '/1': '/c', '/2': '/a', '/logs': '/logs' };
    expect(basePath({ ...readOnly, volumeMounts, hostPathMounts, logHostPath: '/logs' })).toBe(
      '/a/rssdata,/b/rssdata,/c/rssdata',
    );
  });

  it("stays the user's when no mount can hold data", () => {
    expect(basePath(readOnly)).toBe('/mine');
  });
});

it('keeps ports and paths that have not been synced out of the file that a restarted shuffle server reads', () => {
  const cluster = settled(shuffle);
  const next = shuffleOf({ shuffleServer: { rpcPort: 1, httpPort: 2, hostPathMounts: { '/d': '/d' } } });
  expect(summary(cluster.supporting(next, { synced: serverSetOf(shuffle) }))).toEqual([]);
  cluster.apply(cluster.supporting(next, { synced: serverSetOf(next) }));
  expect(cluster.get('ConfigMap', 'conf').data['server.conf']).toMatch(
    /port 1\n.*port 2\n.*\n.*basePath \/d\/rssdata$/,
  );
});

describe('a ConfigMap that cannot be used', () => {
  it('is read again while it is missing, and used once it exists', () => {
    const cluster = new Cluster(null);
    cluster.settle(shuffle);
    expect(cluster.supporting(shuffle)).toMatchObject({
      isConfigured: false,
      blocked: true,
      problems: [{ reason: 'ConfigMapMissing' }],
    });
    expect(objectLookups(shuffle).filter(({ untilFound }) => untilFound)).toMatchObject([{ name: 'conf' }]);
    cluster.put({ kind: 'ConfigMap', metadata: { name: 'conf' }, data: FILES });
    expect(cluster.settle(shuffle)).toContain('create StatefulSet rss-shuffle-server-demo');
  });

  it('is watched, and the keys that it lacks are named', () => {
    const cluster = new Cluster({ 'coordinator.conf': '' });
    cluster.settle(shuffle);
    expect(cluster.supporting(shuffle).problems).toEqual([
      { reason: 'ConfigMapIncomplete', message: expect.stringContaining('server.conf and log4j2.xml') },
    ]);
    expect([ownerLabelOf(cluster), cluster.names('Deployment')]).toEqual(['demo', []]);
  });

  it('is left as it is, and the file is named, when Java could not read it', () => {
    const data = { ...FILES, 'server.conf': 'rss.storage.basePath C:\\users' };
    const cluster = new Cluster(data);
    cluster.settle(shuffle);
    expect(cluster.supporting(shuffle).problems).toEqual([
      { reason: 'ConfigMapUnreadable', message: expect.stringContaining('server.conf of ConfigMap conf') },
    ]);
    expect([cluster.get('ConfigMap', 'conf').data, serverConf(shuffle, cluster.observed)]).toEqual([
      data,
      undefined,
    ]);
  });

  it('is not patched when it is immutable', () => {
    const cluster = new Cluster();
    cluster.edit('ConfigMap', 'conf', (live) => (live.immutable = true));
    cluster.settle(shuffle);
    expect(cluster.supporting(shuffle)).toMatchObject({
      actions: [],
      problems: [{ reason: 'ConfigMapImmutable' }],
    });
  });

  it.each(['', '../secrets/x', 'rss-coordinator-demo'])(
    'is not even read under the name %j',
    (configMapName) => {
      const given = shuffleOf({ configMapName });
      expect(objectLookups(given).filter(({ untilFound }) => untilFound)).toEqual([]);
      expect(new Cluster().supporting(given).problems).toMatchObject([{ reason: 'ConfigMapNameInvalid' }]);
    },
  );
});

describe('the owner label', () => {
  const other = shuffleOf({ name: 'other' });

  it('keeps a second RemoteShuffleService from using the ConfigMap for only as long as the first exists', () => {
    const cluster = settled(shuffle);
    expect(cluster.settle(other)).not.toContain('patch ConfigMap conf');
    expect(cluster.supporting(other).problems).toMatchObject([{ reason: 'ConfigMapInUse' }]);
    expect(summary(releaseConfigMap(other, cluster.observed))).toEqual([]);
    cluster.apply(cluster.supporting(other, { exists: () => false }));
    expect(ownerLabelOf(cluster)).toBe('other');
  });

  it('is released on a change of ConfigMap and on deletion', () => {
    const cluster = settled(shuffle);
    cluster.put({ kind: 'ConfigMap', metadata: { name: 'new' }, data: FILES });
    cluster.settle(shuffleOf({ configMapName: 'new' }));
    expect([ownerLabelOf(cluster), ownerLabelOf(cluster, 'new')]).toEqual([undefined, 'demo']);
    cluster.apply(releaseConfigMap(shuffle, cluster.observed));
    expect(ownerLabelOf(cluster, 'new')).toBeUndefined();
  });
});
