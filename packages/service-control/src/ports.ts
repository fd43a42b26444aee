import type { ContainerPort, PodSpec } from '@muster/kubernetes-api/core/v1';

export interface Port {
  readonly name?: string;
  readonly port: number;
  /** TCP when left out. */
  readonly protocol?: string;
  /** The same as `port` when left out. */
  readonly targetPort?: number | string;
  readonly nodePort?: number;
}

/**
 * The Service ports for one container, in the order that it declares them. A Service needs a name on every port, and
 * allows each pair of number and protocol only once. Among duplicates, the port named `preferredName` is kept, or else
 * the first that has a name.
 */
export function portsOf(pod: PodSpec | undefined, container: string, preferredName?: string): Port[] {
  const chosen = new Map<string, ContainerPort>();
  const rank = ({ name }: ContainerPort): number => (!name ? 0 : name === preferredName ? 2 : 1);
  for (const port of pod?.containers.find(({ name }) => name === container)?.ports ?? []) {
    const protocolAndNumber = `${(port.protocol || 'TCP').toLowerCase()}-${port.containerPort}`;
    const existing = chosen.get(protocolAndNumber);
    if (!existing || rank(port) > rank(existing)) chosen.set(protocolAndNumber, port);
  }

  const declared = new Set([...chosen.values()].map(({ name }) => name));
  return [...chosen].map(([protocolAndNumber, { name, containerPort, protocol }]) => ({
    name: name || (declared.has(protocolAndNumber) ? `${protocolAndNumber}-unnamed` : protocolAndNumber),
    port: containerPort,
    ...(protocol ? { protocol } : {}),
  }));
}

/** Compares ports, ignoring their order, the API server's defaults, and node ports that the API server chose. */
export function samePorts(actual: readonly Port[], wanted: readonly Port[]): boolean {
  // The ports are nearly always in the same order. Trying the same position first avoids a quadratic search.
  const isAt = (position: number, port: Port): boolean => satisfies(actual[position] as Port, port);
  return (
    actual.length === wanted.length &&
    wanted.every((port, position) => isAt(position, port) || actual.some((each) => satisfies(each, port)))
  );
}

function satisfies(actual: Port, wanted: Port): boolean {
  return (
    (actual.name ?? '') === (wanted.name ?? '') &&
    actual.port === wanted.port &&
    (actual.protocol ?? 'TCP') === (wanted.protocol ?? 'TCP') &&
    (actual.targetPort ?? actual.port) === (wanted.targetPort ?? wanted.port) &&
    (wanted.nodePort === undefined || actual.nodePort === wanted.nodePort)
  );
}
