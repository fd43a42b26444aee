import { SeededRandom } from '../compare/random.fixture.ts';
import type { Case, Spec } from './cases.fixture.ts';
import { generateRole, some, stringMap } from './generate-role.fixture.ts';

/** Each generated case has six node ports of its own. The ports of Uniffle's examples lie below them. */
export const NODE_PORT_RANGE = '30000-60000';
const FIRST_NODE_PORT = 33_000;

const CLAIMS = [
  {
    volumeNameTemplate: 'ssd',
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'fast',
      resources: { requests: { storage: '1024Gi' } },
    },
  },
  {
    volumeNameTemplate: 'hdd',
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: '',
      volumeMode: 'Filesystem',
      resources: { requests: { storage: '2T' } },
    },
  },
];

const CONF_LINES = [
  '# rss.rpc.server.port is set by the operator',
  '',
  'rss.rpc.server.port 1',
  'rss.jetty.http.port=2',
  'rss.storage.basePath /mine',
  'rss.coordinator.quorum elsewhere:1',
  'rss.coordinator.exclude.nodes.file.path /old',
  'rss.storage.type MEMORY_LOCALFILE',
  'rss.server.buffer.capacity=60g',
  'rss.server.heartbeat.interval  10000',
  'rss.server.tags ssd, west',
];

function coordinator(random: SeededRandom, firstPort: number) {
  const count = random.maybe(0.7, 1, 2, 3);
  const ports = (offset: number) =>
    Array.from({ length: count ?? 2 }, (_, index) => firstPort + 2 * index + offset);
  const annotations = () =>
    random.maybe(
      0.5,
      Array.from({ length: random.int(0, 4) }, () => stringMap(random, ['example.com/dns', 'lb'])),
    );
  const hasNodePorts = random.chance(0.4);
  return {
    ...generateRole(random),
    count,
    sync: random.maybe(0.4, true, true, true, false),
    excludeNodesFilePath: random.maybe(
      0.6,
      '/data/rssadmin/rss/coo/exclude_nodes',
      '/etc/rss/coo/.gone',
      '/coo//./x/out.txt',
    ),
    ...(hasNodePorts
      ? { rpcNodePort: ports(0), httpNodePort: ports(1) }
      : random.maybe(0.2, { rpcNodePort: [], httpNodePort: [] })),
    nodePortServiceAnnotations: annotations(),
    headlessServiceAnnotations: annotations(),
  };
}

/** Two cases in three also get a new spec, which is applied later. */
export function generateCase(seed: string, index: number): Case {
  const id = `service-${index}`;
  const random = new SeededRandom(`${seed}/${id}`);
  const name = random.pick(['a', 'spark-shuffle', '9', 'the-longest-name-that-still-fits0']);
  // A StatefulSet cannot take a change to these.
  const fixed = {
    podManagementPolicy: random.maybe(0.5, '', 'OrderedReady', 'Parallel'),
    volumeClaimTemplates: random.maybe(0.4, some(random, CLAIMS)),
  };
  const claims = fixed.volumeClaimTemplates?.map(({ volumeNameTemplate }) => volumeNameTemplate);
  const configMapName = random.pick(['conf', 'rss.settings']);
  const spec = (): Spec =>
    JSON.parse(
      JSON.stringify({
        configMapName,
        imagePullSecrets: random.maybe(0.4, some(random, [{ name: 'registry' }, { name: 'mirror' }])),
        coordinator: coordinator(random, FIRST_NODE_PORT + 6 * index),
        shuffleServer: {
          ...generateRole(random, claims),
          ...fixed,
          sync: random.maybe(0.5, true, false),
          rpcNodePort: random.maybe(0.2, 20009),
          httpNodePort: random.maybe(0.2, 20019),
          upgradeStrategy: random.pick([
            { type: 'FullUpgrade' },
            { type: 'FullRestart' },
            { type: 'PartitionUpgrade', partition: random.int(1, 3) },
            { type: 'SpecificUpgrade', specificNames: [`rss-shuffle-server-${name}-0`] },
          ]),
        },
      }),
    );
  const conf = () => some(random, CONF_LINES, 0.4).join('\n') + random.pick(['', '\n']);
  const files = {
    'coordinator.conf': conf(),
    'server.conf': conf(),
    'log4j2.xml': '<Configuration/>',
    'rss-env.sh': 'A=1\n',
  };
  return { id, name, files, spec: spec(), ...(index % 3 > 0 && { edit: spec() }) };
}
