import type { SeededRandom } from '../compare/random.fixture.ts';

/** Some of the choices, each at most once, in any order. */
export function some<T>(random: SeededRandom, choices: readonly T[], probability = 0.5): T[] {
  const chosen: T[] = [];
  for (const choice of choices)
    if (random.chance(probability)) chosen.splice(random.int(0, chosen.length), 0, choice);
  return chosen;
}

export const stringMap = (random: SeededRandom, keys: readonly string[]) =>
  Object.fromEntries(some(random, keys).map((key) => [key, random.pick(['a', 'b', ''])]));

const HOST_PATHS = [
  ['/data1', '/data1'],
  ['/data10', '/mnt/ten/'],
  ['/data2/', '/mnt/two'],
  ['/mnt/ssd/a', '/fast'],
  ['/mnt/ssd-b', '/Fast_2'],
  ['/var/log/rss', '/opt/rss/logs'],
] as const;
const AWKWARD_MOUNTS = ['/my data', "/it's", '/$(HOME)', '/données'];

const VOLUMES = [
  { name: 'scratch', emptyDir: {} },
  { name: 'memory', emptyDir: { medium: 'Memory', sizeLimit: '1024Mi' } },
  { name: 'nvme', hostPath: { path: '/nvme' } },
  { name: 'claimed', persistentVolumeClaim: { claimName: 'disk' } },
  { name: 'archive', persistentVolumeClaim: { claimName: 'old', readOnly: true } },
  { name: 'hadoop', configMap: { name: 'hadoop', items: [{ key: 'core', path: 'core-site.xml' }] } },
  { name: 'keytab', secret: { secretName: 'keytab', defaultMode: 0o400 } },
  { name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } },
  { name: 'facts', downwardAPI: { items: [{ path: 'name', fieldRef: { fieldPath: 'metadata.name' } }] } },
];

// Most of these names are set by the operator for one role, or for both.
const ENV = [
  ...[
    'XMX_SIZE',
    'RSS_IP',
    'SERVICE_NAME',
    'SERVER_RPC_PORT',
    'COORDINATOR_HTTP_PORT',
    'RSS_COORDINATOR_QUORUM',
    'TZ',
  ].map((name) => ({ name, value: 'mine' })),
  { name: 'EMPTY', value: '' },
  { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
  { name: 'CORES', valueFrom: { resourceFieldRef: { resource: 'limits.cpu' } } },
  { name: 'KEY', valueFrom: { secretKeyRef: { name: 's3', key: 'key', optional: false } } },
];

const PORTS = [
  { name: 'netty', containerPort: 17000 },
  { containerPort: 9010, protocol: 'UDP' },
  { name: 'debug', containerPort: 5005, hostPort: 5005 },
];

const RESOURCES = [
  {},
  { requests: { cpu: '500m', memory: '1Gi' } },
  { requests: { cpu: 2, memory: '2048Mi' }, limits: { cpu: '2000m', memory: '2Gi' } },
  { limits: { cpu: '0.5', memory: '1e9', 'ephemeral-storage': '10G' } },
];

const TOLERATIONS = [
  { operator: 'Exists' },
  { key: 'shuffle', value: 'only', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 0 },
];

const IN_ZONE = { matchExpressions: [{ key: 'zone', operator: 'In', values: ['a', 'b'] }] };
const APART = { topologyKey: 'kubernetes.io/hostname', labelSelector: {} };
const AFFINITIES = [
  {},
  { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [IN_ZONE] } } },
  {
    podAntiAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 10, podAffinityTerm: APART }],
    },
  },
];

const SIDECARS = [
  {
    name: 'exporter',
    image: 'exporter',
    ports: [{ containerPort: 9404 }],
    readinessProbe: { httpGet: { port: 9404 } },
  },
  {
    name: 'logs',
    image: 'shipper:2',
    args: ['--follow'],
    volumeMounts: [{ name: 'configuration', mountPath: '/conf' }],
  },
];

function hostPaths(random: SeededRandom) {
  if (random.chance(0.25)) return {};
  const mounts: (readonly [string, string])[] = some(random, HOST_PATHS, 0.45);
  if (random.chance(0.15)) mounts.push(['/odd', random.pick(AWKWARD_MOUNTS)]);
  return {
    hostPathMounts: Object.fromEntries(mounts),
    logHostPath: random.maybe(0.6, '', ...mounts.map(([host]) => host)),
  };
}

function volumes(random: SeededRandom, claims: readonly string[]) {
  const given = random.maybe(0.6, some(random, VOLUMES, 0.3));
  const names = [...(given ?? []).map(({ name }) => name), ...claims];
  const mounts = some(random, names, 0.8).map((name) => ({
    name,
    mountPath: `/${name}${random.pick(['', '/'])}`,
    readOnly: random.maybe(0.3, true, false),
    subPath: random.maybe(0.2, 'rss'),
  }));
  return { volumes: given, volumeMounts: random.maybe(0.8, mounts) };
}

function autoscaler(random: SeededRandom) {
  const queue = { metric: { name: 'queue' }, target: { type: 'AverageValue', averageValue: '1000m' } };
  const metrics = [
    {
      type: 'Resource',
      resource: { name: 'memory', target: { type: 'Utilization', averageUtilization: 70 } },
    },
    { type: 'Pods', pods: queue },
  ];
  const slowly = { selectPolicy: 'Min', policies: [{ type: 'Pods', value: 1, periodSeconds: 60 }] };
  const hpaSpec = {
    minReplicas: random.maybe(0.6, 1, 2, 4),
    maxReplicas: random.int(4, 9),
    metrics: random.maybe(0.6, some(random, metrics)),
    behavior: random.maybe(0.5, {}, { scaleUp: slowly }, { scaleDown: { stabilizationWindowSeconds: 600 } }),
  };
  return random.maybe(
    0.6,
    { enable: true, hpaSpec },
    { enable: true, hpaSpec },
    { enable: false, hpaSpec },
    { enable: false },
  );
}

function securityContext(random: SeededRandom) {
  return {
    runAsUser: random.maybe(0.6, 0, 1000),
    fsGroup: random.maybe(0.7, 0, 2000),
    runAsNonRoot: random.maybe(0.2, false),
    seccompProfile: random.maybe(0.2, { type: 'RuntimeDefault' }),
    // From Kubernetes 1.30.
    appArmorProfile: random.maybe(0.15, { type: 'RuntimeDefault' }),
  };
}

/** The fields that coordinators and servers share. `claims` are further volumes that may be mounted. */
export function generateRole(random: SeededRandom, claims: readonly string[] = []) {
  return {
    image: random.pick(['uniffle', 'uniffle:0.10.0', 'registry.example/rss:latest']),
    xmxSize: random.pick(['10G', '800m', '']),
    configDir: random.pick(['/data/rssadmin/rss/conf', '/etc/rss/']),
    rpcPort: random.maybe(0.5, 19997, 20009),
    httpPort: random.maybe(0.5, 19996, 8080),
    replicas: random.maybe(0.7, 0, 1, 2, 5),
    hostNetwork: random.maybe(0.6, true, false),
    command: random.maybe(0.3, [], ['/bin/bash', '-c']),
    args: random.maybe(0.3, [], ['start.sh $(RSS_IP)', '']),
    resources: random.maybe(0.7, ...RESOURCES),
    ports: random.maybe(0.4, some(random, PORTS)),
    env: random.maybe(0.6, some(random, ENV, 0.3)),
    nodeSelector: random.maybe(0.4, stringMap(random, ['disk', 'example.com/pool'])),
    tolerations: random.maybe(0.4, some(random, TOLERATIONS)),
    affinity: random.maybe(0.4, ...AFFINITIES),
    runtimeClassName: random.maybe(0.2, 'gvisor'),
    securityContext: random.maybe(0.7, securityContext(random)),
    sidecarContainers: random.maybe(0.4, some(random, SIDECARS)),
    labels: random.maybe(0.5, stringMap(random, ['team', 'app', 'uniffle.apache.org/shuffle-server'])),
    annotations: random.maybe(
      0.5,
      stringMap(random, ['prometheus.io/scrape', 'uniffle.apache.org/rss-name']),
    ),
    initContainerImage: random.maybe(0.5, '', 'alpine:3'),
    parameters: random.maybe(0.2, { 'rss.storage.type': 'MEMORY' }),
    autoscaler: autoscaler(random),
    ...hostPaths(random),
    ...volumes(random, claims),
  };
}
