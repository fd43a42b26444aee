import { applyPatch } from '@muster/controller-runtime';
import {
  CONFIGURATION_VOLUME,
  EXCLUDE_VOLUME,
  type RoleSpec,
  SERVER_CONTAINER,
  ServerAnnotation,
  splitPath,
} from '@muster/crd-schema';
import type { Container, EnvVar, PodSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { Labels } from '@muster/labels';
import { excludeFileUrl } from '../conf/settings.ts';
import { clearingData, hostMount, hostPathsOf, hostVolume, initContainersOf } from './host-paths.ts';
import {
  COORDINATOR_CONTAINER,
  coordinatorBaseName,
  EXCLUDE_FILE_ANNOTATION,
  EXCLUDE_URL_ANNOTATION,
  quorumOf,
  serverSelector,
  serverSetName,
} from './names.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';

/** What differs between the pod templates of coordinators and of shuffle servers. */
interface TemplateInput {
  readonly role: RoleSpec;
  readonly workload: string;
  readonly container: string;
  readonly serviceAccountName: string;
  /** These labels and annotations override the user's, and the overlay's. */
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly env: Readonly<Record<string, string | number>>;
  /** Mounted after the user's ConfigMap. */
  readonly configMaps: readonly MountedConfigMap[];
  readonly overlay: object | undefined;
  readonly mayRestrict: boolean;
}

interface MountedConfigMap {
  readonly volume: string;
  readonly name: string;
  readonly mountPath: string;
}

/** The `restricted` Pod Security profile asks this of each container, and the spec has no field for it. */
const RESTRICTED = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

export function coordinatorTemplate(
  shuffle: ShuffleOwner,
  workload: string,
  { mayRestrict = true, restartedForUrl = false } = {},
): PodTemplateSpec {
  const role = shuffle.spec.coordinator;
  const name = coordinatorBaseName(shuffle);
  return podTemplate(shuffle, {
    role,
    workload,
    container: COORDINATOR_CONTAINER,
    serviceAccountName: name,
    labels: { app: workload },
    // A coordinator reads this path only at start-up, and Uniffle's operator configures a wrong one. Having the path in
    // the template restarts the coordinator when it changes.
    annotations: {
      [EXCLUDE_FILE_ANNOTATION]: role.excludeNodesFilePath,
      ...(restartedForUrl && { [EXCLUDE_URL_ANNOTATION]: excludeFileUrl(shuffle) }),
    },
    env: {
      COORDINATOR_RPC_PORT: role.rpcPort,
      COORDINATOR_HTTP_PORT: role.httpPort,
      XMX_SIZE: role.xmxSize,
      SERVICE_NAME: 'coordinator',
    },
    configMaps: [{ volume: EXCLUDE_VOLUME, name, mountPath: splitPath(role.excludeNodesFilePath).directory }],
    overlay: shuffle.policy.coordinatorPodPatch,
    mayRestrict,
  });
}

export function serverTemplate(shuffle: ShuffleOwner): PodTemplateSpec {
  const role = shuffle.spec.shuffleServer;
  return podTemplate(shuffle, {
    role,
    workload: serverSetName(shuffle),
    container: SERVER_CONTAINER,
    serviceAccountName: serverSetName(shuffle),
    labels: serverSelector(shuffle),
    annotations: {
      [ServerAnnotation.serviceName]: shuffle.name,
      [ServerAnnotation.serviceUid]: shuffle.uid,
      [ServerAnnotation.metricsPort]: String(role.httpPort),
      [ServerAnnotation.rpcPort]: String(role.rpcPort),
    },
    env: {
      SERVER_RPC_PORT: role.rpcPort,
      SERVER_HTTP_PORT: role.httpPort,
      RSS_COORDINATOR_QUORUM: quorumOf(shuffle),
      XMX_SIZE: role.xmxSize,
      SERVICE_NAME: 'server',
    },
    configMaps: [],
    overlay: shuffle.policy.serverPodPatch,
    mayRestrict: true,
  });
}

function podTemplate({ spec }: ShuffleOwner, input: TemplateInput): PodTemplateSpec {
  const { role, workload, serviceAccountName } = input;
  const configMaps = [
    { volume: CONFIGURATION_VOLUME, name: spec.configMapName, mountPath: role.configDir },
    ...input.configMaps,
  ];
  const main = mainContainer(input, configMaps);
  const plain: PodTemplateSpec = {
    metadata: { labels: role.labels, annotations: role.annotations },
    spec: {
      serviceAccountName,
      hostNetwork: role.hostNetwork,
      dnsPolicy: role.hostNetwork ? 'ClusterFirstWithHostNet' : undefined,
      securityContext: role.securityContext,
      nodeSelector: role.nodeSelector,
      tolerations: role.tolerations,
      affinity: role.affinity,
      runtimeClassName: role.runtimeClassName || undefined,
      imagePullSecrets: spec.imagePullSecrets,
      initContainers: initContainersOf(role),
      containers: [main, ...(role.sidecarContainers ?? [])],
      volumes: [
        ...(role.volumes ?? []),
        ...configMaps.map(({ volume, name }) => ({ name: volume, configMap: { name, defaultMode: 0o777 } })),
        ...hostPathsOf(role).map((path) => hostVolume(path, workload)),
      ],
    },
  };

  // The overlay was checked against the template's schema when it was read.
  const patched = applyPatch(plain, { type: 'strategic', body: input.overlay ?? {} });
  const { metadata, spec: pod } = (patched ?? plain) as PodTemplateSpec;
  const isRestricted = input.mayRestrict && asksForRestricted(pod);
  const containers = (pod?.containers ?? []).map((each) =>
    isRestricted && each.name === main.name
      ? { ...each, securityContext: each.securityContext ?? RESTRICTED }
      : each,
  );
  return {
    metadata: {
      labels: { ...metadata?.labels, ...input.labels },
      annotations: { ...metadata?.annotations, ...input.annotations },
    },
    // A drain reads this container's state to tell whether the process runs, so an overlay may not remove it.
    spec: {
      ...pod,
      containers: containers.some(({ name }) => name === main.name) ? containers : [main, ...containers],
    },
  };
}

/** Whether the pod has all that the `restricted` Pod Security profile asks for and that can be set for a whole pod. */
function asksForRestricted(pod: PodSpec | undefined): boolean {
  const { runAsNonRoot, seccompProfile } = pod?.securityContext ?? {};
  const usesHost = pod?.hostNetwork || pod?.volumes?.some(({ hostPath }) => hostPath);
  return !usesHost && runAsNonRoot === true && (seccompProfile?.type ?? 'Unconfined') !== 'Unconfined';
}

function mainContainer(
  { role, container, env }: TemplateInput,
  configMaps: readonly MountedConfigMap[],
): Container {
  const hostPaths = hostPathsOf(role);
  const fromField = (name: string, fieldPath: string): EnvVar => ({
    name,
    valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } },
  });
  const ownEnv = [
    ...Object.entries(env).map(([name, value]) => ({ name, value: String(value) })),
    fromField('NODE_NAME', 'spec.nodeName'),
    fromField('RSS_IP', 'status.podIP'),
  ];
  return {
    name: container,
    image: role.image,
    imagePullPolicy: 'Always',
    command: role.command,
    args: role.args,
    resources: role.resources,
    ports: [
      ...[role.rpcPort, role.httpPort].map((containerPort) => ({ containerPort, protocol: 'TCP' })),
      ...(role.ports ?? []),
    ],
    env: [...ownEnv, ...(role.env ?? []).filter(({ name }) => !ownEnv.some((own) => own.name === name))],
    volumeMounts: [
      ...configMaps.map(({ volume, mountPath }) => ({ name: volume, mountPath })),
      ...hostPaths.map(hostMount),
      ...(role.volumeMounts ?? []),
    ],
    lifecycle: clearingData(hostPaths),
  };
}
