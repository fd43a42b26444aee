import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { type ShuffleService, validateShuffleService } from '@muster/crd-schema';
import { parse } from 'yaml';
import { Cluster, shuffleOf } from './cluster.fixture.ts';
import { serverConf } from './index.ts';

// Uniffle's own examples lie beside the checkout, and a plain clone does not have them.
const corpus = new URL('../../../../../shared/corpus/shuffle/', import.meta.url);
const PLACEHOLDERS = {
  'rss-configuration-name': 'conf',
  'rss-coordinator-image': 'c:1',
  'rss-shuffle-server-image': 's:1',
  'storage-size': '1Gi',
};

function read<T>(file: string): T {
  const text = readFileSync(new URL(`${file}.yaml`, corpus), 'utf8');
  return parse(
    Object.entries(PLACEHOLDERS).reduce(
      (filled, [name, value]) => filled.replaceAll(`\${${name}}`, value),
      text,
    ),
  );
}

const twelveDisks = [1, 10, 11, 12, 2, 3, 4, 5, 6, 7, 8, 9].map((disk) => `/data${disk}/rssdata`).join(',');

(existsSync(corpus) ? describe : describe.skip)("Uniffle's example", () => {
  it.each([
    ['rss-full-restart', 3, '19997', twelveDisks],
    ['rss-full-upgrade', 3, '19997', twelveDisks],
    ['rss-specific-upgrade', 3, '19997', twelveDisks],
    ['rss-pvc-on-gce', 2, '20009', '/data1/rssdata'],
  ])('%s is valid and gives its objects and settings', (file, replicas, port, basePath) => {
    const service = read<ShuffleService>(file);
    const { data } = read<{ data: Record<string, string> }>('configuration');
    const { name } = service.metadata;
    const shuffle = shuffleOf({ name, ...service.spec });
    const cluster = new Cluster(data);
    cluster.settle(shuffle);

    const coordinators = [0, 1].map((index) => `rss-coordinator-${name}-${index}`);
    expect(validateShuffleService(service).errors).toEqual([]);
    expect(cluster.names('Deployment')).toEqual(coordinators);
    expect(cluster.names('Service')).toEqual(coordinators.flatMap((each) => [each, `${each}-headless`]));
    expect(cluster.names('ServiceAccount')).toEqual([
      `rss-coordinator-${name}`,
      `rss-shuffle-server-${name}`,
    ]);
    expect(cluster.get('StatefulSet', `rss-shuffle-server-${name}`).spec.replicas).toBe(replicas);
    expect(Object.fromEntries(serverConf(shuffle, cluster.observed) ?? [])).toMatchObject({
      'rss.rpc.server.port': port,
      'rss.storage.basePath': basePath,
      'rss.coordinator.quorum': coordinators.map((each) => `${each}-headless:19997`).join(','),
    });

    const edited = cluster.get('ConfigMap', 'conf').data;
    const unforced = (text = '') =>
      text.split('\n').filter((line) => !/^\S*(port|quorum|basePath|file\.path) /.test(line));
    expect(edited['coordinator.conf']).toContain(
      'exclude.nodes.file.path file:///data/rssadmin/rss/coo/exclude_nodes\n',
    );
    for (const key of Object.keys(data)) expect(unforced(edited[key])).toEqual(unforced(data[key]));
  });
});
