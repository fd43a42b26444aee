import type { Dice } from '../compare/dice.fixture.ts';

/** Some of the choices, each at most once, in any order. */
export function some<T>(dice: Dice, choices: readonly T[], probability = 0.5): T[] {
  const chosen: T[] = [];
  for (const choice of choices)
    if (dice.chance(probability)) chosen.splice(dice.int(0, chosen.length), 0, choice);
  return chosen;
}

export const stringMap = (dice: Dice, keys: readonly string[]) =>
  Object.fromEntries(some(dice, keys).map((key) => [key, dice.pick(['a', 'b', ''])]));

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

function hostPaths(dice: Dice) {
  if (dice.chance(0.25)) return {};
  const mounts: (readonly [string, string])[] = some(dice, HOST_PATHS, 0.45);
  if (dice.chance(0.15)) mounts.push(['/odd', dice.pick(AWKWARD_MOUNTS)]);
  return {
    hostPathMounts: Object.fromEntries(mounts),
    logHostPath: dice.maybe(0.6, '', ...mounts.map(([host]) => host)),
  };
}

function volumes(dice: Dice, claims: readonly string[]) {
  const given = dice.maybe(0.6, some(dice, VOLUMES, 0.3));
  const names = [...(given ?? []).map(({ name }) => name), ...claims];
  const mounts = some(dice, names, 0.8).map((name) => ({
    name,
    mountPath: `/${name}${dice.pick(['', '/'])}`,
    readOnly: dice.maybe(0.3, true, false),
    subPath: dice.maybe(0.2, 'rss'),
  }));
  return { volumes: given, volumeMounts: dice.maybe(0.8, mounts) };
}

function autoscaler(dice: Dice) {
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
    minReplicas: dice.maybe(0.6, 1, 2, 4),
    maxReplicas: dice.int(4, 9),
    metrics: dice.maybe(0.6, some(dice, metrics)),
    behavior: dice.maybe(0.5, {}, { scaleUp: slowly }, { scaleDown: { stabilizationWindowSeconds: 600 } }),
  };
  return dice.maybe(
    0.6,
    { enable: true, hpaSpec },
    { enable: true, hpaSpec },
    { enable: false, hpaSpec },
    { enable: false },
  );
}

function securityContext(dice: Dice) {
  return {
    runAsUser: dice.maybe(0.6, 0, 1000),
    fsGroup: dice.maybe(0.7, 0, 2000),
    runAsNonRoot: dice.maybe(0.2, false),
    seccompProfile: dice.maybe(0.2, { type: 'RuntimeDefault' }),
    // From Kubernetes 1.30.
    appArmorProfile: dice.maybe(0.15, { type: 'RuntimeDefault' }),
  };
}

/** The fields that coordinators and servers share. `claims` are further volumes that may be mounted. */
export function generateRole(dice: Dice, claims: readonly string[] = []) {
  return {
    image: dice.pick(['uniffle', 'uniffle:0.10.0', 'registry.example/rss:latest']),
    xmxSize: dice.pick(['10G', '800m', '']),
    configDir: dice.pick(['/data/rssadmin/rss/conf', '/etc/rss/']),
    rpcPort: dice.maybe(0.5, 19997, 20009),
    httpPort: dice.maybe(0.5, 19996, 8080),
    replicas: dice.maybe(0.7, 0, 1, 2, 5),
    hostNetwork: dice.maybe(0.6, true, false),
    command: dice.maybe(0.3, [], ['/bin/bash', '-c']),
    args: dice.maybe(0.3, [], ['start.sh $(RSS_IP)', '']),
    resources: dice.maybe(0.7, ...RESOURCES),
    ports: dice.maybe(0.4, some(dice, PORTS)),
    env: dice.maybe(0.6, some(dice, ENV, 0.3)),
    nodeSelector: dice.maybe(0.4, stringMap(dice, ['disk', 'example.com/pool'])),
    tolerations: dice.maybe(0.4, some(dice, TOLERATIONS)),
    affinity: dice.maybe(0.4, ...AFFINITIES),
    runtimeClassName: dice.maybe(0.2, 'gvisor'),
    securityContext: dice.maybe(0.7, securityContext(dice)),
    sidecarContainers: dice.maybe(0.4, some(dice, SIDECARS)),
    labels: dice.maybe(0.5, stringMap(dice, ['team', 'app', 'uniffle.apache.org/shuffle-server'])),
    annotations: dice.maybe(0.5, stringMap(dice, ['prometheus.io/scrape', 'uniffle.apache.org/rss-name'])),
    initContainerImage: dice.maybe(0.5, '', 'alpine:3'),
    parameters: dice.maybe(0.2, { 'rss.storage.type': 'MEMORY' }),
    autoscaler: autoscaler(dice),
    ...hostPaths(dice),
    ...volumes(dice, claims),
  };
}
