import { ROLES, type ShuffleServerSpec, type ShuffleServiceSpec } from './spec.ts';

const NODE_PORTS = { first: 30000, last: 32767 };

/** What is allowed, but probably not what was meant. */
export function warningsOf(spec: ShuffleServiceSpec): string[] {
  const { coordinator, shuffleServer } = spec;
  const nodePorts = [...(coordinator.rpcNodePort ?? []), ...(coordinator.httpNodePort ?? [])].filter(
    (port) => port !== 0,
  );
  const repeated = nodePorts.toSorted().filter((port, index, sorted) => port === sorted[index - 1]);
  const unusual = nodePorts.filter((port) => port < NODE_PORTS.first || port > NODE_PORTS.last);
  const list = (ports: number[]) => [...new Set(ports)].slice(0, 10).join(', ');
  return [
    coordinator.replicas > 1 &&
      'spec.coordinator.replicas: coordinators behind one name do not share what they know; raise count instead',
    coordinator.autoscaler?.enable && 'spec.coordinator.autoscaler has no effect: only servers are scaled',
    ...ROLES.map(
      (role) =>
        Object.keys(spec[role].parameters ?? {}).length > 0 &&
        `spec.${role}.parameters has no effect: put settings in the ConfigMap`,
    ),
    ...(['rpcNodePort', 'httpNodePort'] as const).map(
      (field) =>
        Boolean(shuffleServer[field]) && `spec.shuffleServer.${field} has no effect: servers have no Service`,
    ),
    mayShareDataDirectory(shuffleServer) &&
      "spec.shuffleServer.hostPathMounts: two servers on one node would share a directory, and each deletes the other's data when it starts or stops; " +
        'add a required podAntiAffinity on kubernetes.io/hostname, or use volumeClaimTemplates',
    repeated.length > 0 &&
      `spec.coordinator: node ports must all differ, and these repeat: ${list(repeated)}`,
    unusual.length > 0 &&
      `spec.coordinator: most clusters take node ports from ${NODE_PORTS.first} to ${NODE_PORTS.last} only, not ${list(unusual)}`,
  ].filter((warning) => typeof warning === 'string');
}

/** On the host network, or with a host port, the scheduler never puts two of the servers on one node. */
function mayShareDataDirectory(server: ShuffleServerSpec): boolean {
  const {
    hostPathMounts = {},
    logHostPath,
    hostNetwork,
    ports = [],
    affinity,
    replicas,
    autoscaler,
  } = server;
  const hasHostData = Object.keys(hostPathMounts).some((path) => path !== '' && path !== logHostPath);
  const areKeptApart =
    hostNetwork ||
    ports.some(({ hostPort }) => hostPort) ||
    (affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).length > 0;
  return hasHostData && !areKeptApart && (replicas > 1 || autoscaler?.enable === true);
}
