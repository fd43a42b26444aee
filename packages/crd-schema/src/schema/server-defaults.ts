import { isRecord, own } from '../validation/json.ts';

type Fields = Readonly<Record<string, unknown>>;

const FILE_MODE = { defaultMode: 0o644 };
const RBD = { pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' };

/** What an API server fills into a workload's templates, by type. */
const DEFAULTS: Readonly<Record<string, Fields>> = {
  AzureDiskVolumeSource: { cachingMode: 'ReadWrite', fsType: 'ext4', kind: 'Shared' },
  ConfigMapVolumeSource: FILE_MODE,
  Container: { terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' },
  ContainerPort: { protocol: 'TCP' },
  DownwardAPIVolumeSource: FILE_MODE,
  FileKeySelector: { optional: false },
  HTTPGetAction: { path: '/', scheme: 'HTTP' },
  ISCSIVolumeSource: { iscsiInterface: 'default' },
  ObjectFieldSelector: { apiVersion: 'v1' },
  PersistentVolumeClaimSpec: { volumeMode: 'Filesystem' },
  PodSpec: {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    terminationGracePeriodSeconds: 30,
  },
  Probe: { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 },
  ProjectedVolumeSource: FILE_MODE,
  RBDVolumeSource: RBD,
  ResourceFieldSelector: { divisor: '0m' },
  ScaleIOVolumeSource: { storageMode: 'ThinProvisioned', fsType: 'xfs' },
  SecretVolumeSource: FILE_MODE,
  ServiceAccountTokenProjection: { expirationSeconds: 3600 },
};

/** Go omits these fields when they are `false` or 0. Other fields are pointers, so `runAsUser: 0` differs from no `runAsUser`. */
const OMITTED_WHEN_ZERO = new Set([
  ...['readOnly', 'hostNetwork', 'hostPID', 'hostIPC', 'stdin', 'stdinOnce', 'tty'],
  ...['sslEnabled', 'chapAuthDiscovery', 'chapAuthSession', 'hostPort', 'partition'],
]);

/** Whether this value means the same as leaving the field out. */
export function isImplied(type: string, field: string, value: unknown): boolean {
  // An empty class means no class, and an absent one the cluster's default.
  if (value === '') return field !== 'storageClassName';
  if ((value === false || value === 0) && (OMITTED_WHEN_ZERO.has(field) || type === 'Probe')) return true;
  return value === own(own(DEFAULTS, type), field);
}

/** A copy without the defaults that the API server derives from other fields. */
export function withoutDerived(type: string, value: Fields): Fields {
  if (type === 'Container') return withoutPullPolicy(value, 'image', 'imagePullPolicy');
  if (type === 'ImageVolumeSource') return withoutPullPolicy(value, 'reference', 'pullPolicy');
  if (type !== 'PodSpec') return value;
  const { serviceAccount, serviceAccountName, ...spec } = value;
  return {
    ...spec,
    serviceAccountName: serviceAccountName || serviceAccount,
    ...(spec['hostNetwork'] === true && {
      containers: mapRecords(spec['containers'], withoutHostPorts),
      initContainers: mapRecords(spec['initContainers'], withoutHostPorts),
    }),
  };
}

function withoutPullPolicy(value: Fields, imageField: string, policyField: string): Fields {
  const [name = '', digest] = String(value[imageField]).split('@');
  const tag = /:([^:/]+)$/.exec(name)?.[1] ?? (digest ? '' : 'latest');
  const implied = tag === 'latest' ? 'Always' : 'IfNotPresent';
  return value[policyField] === implied ? { ...value, [policyField]: undefined } : value;
}

/** On the host network, Kubernetes before 1.28 copied each container port into the template's host port. */
function withoutHostPorts(container: Fields): Fields {
  const ports = mapRecords(container['ports'], (port) =>
    port['hostPort'] === port['containerPort'] ? { ...port, hostPort: undefined } : port,
  );
  return { ...container, ports };
}

function mapRecords(list: unknown, change: (item: Fields) => Fields): unknown {
  return Array.isArray(list) ? list.map((item: unknown) => (isRecord(item) ? change(item) : item)) : list;
}
