import * as z from 'zod';
import { embedded } from '../schema/embedded.ts';
import { count, int32 } from '../schema/scalars.ts';

export const MAX_COORDINATORS = 100;
/** Kubernetes' StatefulSet controller allocates a slot for each, so a huge count would exhaust it. */
export const MAX_SERVERS = 10_000;
/** The API server only takes a rule that compares every pair of host paths if their number is bounded. */
const MAX_HOST_PATHS = 128;

export const DEFAULTS = {
  role: { rpcPort: 19997, httpPort: 19996, replicas: 1, hostNetwork: true },
  coordinator: { sync: true, count: 2, excludeNodesFilePath: '/config/exclude_nodes' },
  shuffleServer: { sync: false },
  hpaSpec: { minReplicas: 1 },
} as const;

const strings = () => z.record(z.string(), z.string());
const port = () => int32().min(1).max(65535).meta({ type: 'integer', format: 'int32' });

function optional<T extends z.ZodType>(type: T, description: string): z.ZodOptional<T> {
  return type.describe(description).optional();
}

const scalingRules = z.object({
  stabilizationWindowSeconds: optional(int32(), 'How far back recommendations are considered.'),
  selectPolicy: optional(z.string(), 'Max, Min or Disabled.'),
  tolerance: optional(embedded('Quantity'), 'The deviation from the target that is ignored.'),
  policies: optional(
    z
      .array(
        z.object({
          type: z.string().describe('Pods or Percent.'),
          value: int32().describe('The largest change in one period.'),
          periodSeconds: int32().describe('The length of that period.'),
        }),
      )
      .meta({ 'x-kubernetes-list-type': 'atomic' }),
    'Limits on the rate of change.',
  ),
});

const autoscaler = z.object({
  enable: z.boolean().describe('Whether a HorizontalPodAutoscaler sets the number of servers.'),
  hpaSpec: optional(
    z.object({
      minReplicas: int32().describe('The fewest servers.').default(DEFAULTS.hpaSpec.minReplicas),
      // The Go operator stored 0 here for everyone who had no autoscaler.
      maxReplicas: int32().describe('The most servers.'),
      metrics: optional(z.array(embedded('MetricSpec')), 'See: kubectl explain hpa.spec.metrics'),
      behavior: optional(
        z.object({
          scaleUp: optional(scalingRules, 'How servers are added.'),
          scaleDown: optional(scalingRules, 'How servers are removed.'),
        }),
        'How fast the number of servers may change.',
      ),
    }),
    "The autoscaler's spec, without its target.",
  ),
});

const role = z.object({
  image: z.string().describe('The Uniffle image.'),
  xmxSize: z.string().describe("The JVM's heap, such as 10G."),
  configDir: z.string().describe('Where the ConfigMap is mounted. The image must read its settings there.'),
  rpcPort: port().describe('The RPC port.').default(DEFAULTS.role.rpcPort),
  httpPort: port().describe('The HTTP port, for metrics and the API.').default(DEFAULTS.role.httpPort),
  replicas: count()
    .describe('The number of servers, or of pods for each coordinator.')
    .default(DEFAULTS.role.replicas),
  hostNetwork: z
    .boolean()
    .describe("Whether the pods use their node's network.")
    .default(DEFAULTS.role.hostNetwork),
  command: optional(z.array(z.string()), "Replaces the image's entry point."),
  args: optional(z.array(z.string()), 'Arguments for the entry point.'),
  resources: optional(embedded('ResourceRequirements'), 'For the main container and the init containers.'),
  ports: optional(z.array(embedded('ContainerPort')), 'Further ports of the main container.'),
  env: optional(z.array(embedded('EnvVar')), 'Further variables. Those that the operator sets win.'),
  volumeMounts: optional(
    z.array(embedded('VolumeMount')),
    'Further mounts. A server keeps data in each writable one.',
  ),
  volumes: optional(z.array(embedded('Volume')), 'Further volumes of the pod.'),
  nodeSelector: optional(strings(), 'Labels that a node must have.'),
  tolerations: optional(z.array(embedded('Toleration')), 'Taints that the pods tolerate.'),
  affinity: optional(embedded('Affinity'), 'Where the pods may be placed.'),
  runtimeClassName: optional(z.string(), "The pods' RuntimeClass."),
  securityContext: optional(
    embedded('PodSecurityContext'),
    'With fsGroup set, an init container hands the host paths to that group.',
  ),
  sidecarContainers: optional(z.array(embedded('Container')), 'Containers that run beside the main one.'),
  labels: optional(strings(), 'Labels of the pods.'),
  annotations: optional(strings(), 'Annotations of the pods.'),
  hostPathMounts: optional(
    strings().meta({ maxProperties: MAX_HOST_PATHS }),
    'Directories of the node, each with its path in the container.',
  ),
  logHostPath: optional(z.string(), 'The key of hostPathMounts that holds logs and no data.'),
  initContainerImage: optional(z.string(), 'The image of the init containers. Default: busybox:latest.'),
  autoscaler: optional(autoscaler, 'Scales the servers. It has no effect on coordinators.'),
  parameters: optional(strings(), 'Has no effect. Put settings in the ConfigMap.'),
});

const coordinator = role.extend({
  sync: z
    .boolean()
    .describe('While false, coordinators that exist are not updated.')
    .default(DEFAULTS.coordinator.sync),
  count: int32()
    .describe('The number of coordinators, each a Deployment.')
    .default(DEFAULTS.coordinator.count),
  excludeNodesFilePath: z
    .string()
    .describe('The file that tells coordinators which servers get no new work. Its directory is a mount.')
    .default(DEFAULTS.coordinator.excludeNodesFilePath),
  rpcNodePort: optional(z.array(int32()), 'A node port for the RPC port of each coordinator.'),
  httpNodePort: optional(z.array(int32()), 'A node port for the HTTP port of each coordinator.'),
  nodePortServiceAnnotations: optional(
    z.array(strings()),
    "Annotations for each coordinator's NodePort Service.",
  ),
  headlessServiceAnnotations: optional(
    z.array(strings()),
    "Annotations for each coordinator's headless Service.",
  ),
});

const upgradeStrategy = z.object({
  type: z
    .enum(['FullUpgrade', 'PartitionUpgrade', 'SpecificUpgrade', 'FullRestart'])
    .describe('Which servers a sync replaces. FullRestart keeps their revision.'),
  partition: optional(int32(), 'For PartitionUpgrade: the lowest ordinal to upgrade.'),
  specificNames: optional(z.array(z.string()), 'For SpecificUpgrade: the pods to upgrade.'),
});

const shuffleServer = role.extend({
  sync: z
    .boolean()
    .describe('Set it to apply this spec to the servers. The operator sets it back.')
    .default(DEFAULTS.shuffleServer.sync),
  upgradeStrategy: upgradeStrategy.describe('What a sync does to running servers.'),
  podManagementPolicy: optional(
    z.enum(['', 'OrderedReady', 'Parallel']),
    'How servers start. It cannot change. Default: OrderedReady.',
  ),
  volumeClaimTemplates: optional(
    z.array(
      z.object({
        volumeNameTemplate: z.string().describe('The name by which volumeMounts refers to the claim.'),
        spec: embedded('PersistentVolumeClaimSpec').describe('See: kubectl explain pvc.spec'),
      }),
    ),
    'Claims that each server gets. They cannot change.',
  ),
  rpcNodePort: optional(int32(), 'Has no effect: servers have no Service.'),
  httpNodePort: optional(int32(), 'Has no effect: servers have no Service.'),
});

export const shuffleServiceSpec = z
  .object({
    configMapName: z
      .string()
      .describe(
        'Your ConfigMap with coordinator.conf, server.conf and log4j2.xml. Ports and paths are set in it.',
      ),
    coordinator: coordinator.describe('The coordinators, which assign servers to applications.'),
    shuffleServer: shuffleServer.describe('The servers, which hold shuffle data.'),
    imagePullSecrets: optional(z.array(embedded('LocalObjectReference')), 'For the pods of both roles.'),
  })
  .describe('The shuffle service to run.');

/** As an API server stores it, with the schema's defaults present. */
export type ShuffleServiceSpec = z.output<typeof shuffleServiceSpec>;
/** What coordinators and servers have in common. */
export type RoleSpec = z.output<typeof role>;
export type CoordinatorSpec = z.output<typeof coordinator>;
export type ShuffleServerSpec = z.output<typeof shuffleServer>;
export type UpgradeStrategy = z.output<typeof upgradeStrategy>;

export const ROLES = ['coordinator', 'shuffleServer'] as const;
export type RoleName = (typeof ROLES)[number];
