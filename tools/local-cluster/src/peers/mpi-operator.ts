import { existsSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { Cluster } from '../cluster.ts';
import { onNetworkOf, RELAY } from '../node/host-access.ts';
import { freePort } from '../process/free-port.ts';
import { ProcessScope } from '../process/process-scope.ts';
import type { Command } from '../process/spawn-child.ts';
import { type Operator, superviseOperator } from '../process/supervise.ts';
import { SetupError } from '../setup-error.ts';

/** It listens on both at every address. No flag changes the first. */
const [PROBE_PORT, METRICS_PORT] = [8080, 8081];

export interface MpiOperatorOptions {
  /** The path of an mpi-operator 0.8 binary. */
  readonly binary: string;
  /** Where it keeps its Lease, `mpi-operator`. The namespace must exist. `default` by default. */
  readonly lockNamespace?: string;
  /** Added after our own flags. */
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  /**
   * Runs it in this process's network, with no relay, so that its requests take no longer than another client's. That
   * network must have only a loopback, with ports 8080 and 8081 free.
   */
  readonly sharesNetwork?: boolean;
  /** On by default: waits until it holds the Lease and has synced its caches. */
  readonly waitForReady?: boolean;
  readonly signal?: AbortSignal;
}

/** The MPIJob CRD in mpi-operator's source. It is too large for a client-side apply. */
export function mpiOperatorCrd(source: string): string {
  const crd = join(source, 'manifests/base/kubeflow.org_mpijobs.yaml');
  if (!existsSync(crd)) throw new SetupError(`${source} is not mpi-operator's source: it has no ${crd}`);
  return readFileSync(crd, 'utf8');
}

/**
 * Runs Kubeflow's mpi-operator against a local cluster that serves MPIJob v2beta1. It listens on port 8080 of every
 * address, and exits if that port is taken. So it runs in a network namespace of its own, which needs root, and relays
 * connect it to the API server, and its probe and metrics to the host's loopback.
 *
 * It has `/healthz` but no `/readyz`. On SIGTERM it exits with code 255 and does not release its Lease, so a
 * successor waits 15 seconds.
 */
export async function startMpiOperator(
  { kubeconfig }: Pick<Cluster, 'kubeconfig'>,
  {
    binary,
    lockNamespace = 'default',
    args = [],
    env,
    sharesNetwork,
    waitForReady = true,
    signal,
  }: MpiOperatorOptions,
): Promise<Operator> {
  if (!existsSync(binary)) throw new SetupError(`There is no mpi-operator binary at ${binary}`);

  const name = 'mpi-operator';
  const scope = new ProcessScope();
  try {
    const network = sharesNetwork
      ? thisNetwork()
      : await createNetwork(scope, apiServerPort(kubeconfig), signal);
    const [probes, metrics] = [await network.expose(PROBE_PORT), await network.expose(METRICS_PORT)];
    const daemon = scope.start(
      name,
      network.inside([
        binary,
        `--kubeConfig=${kubeconfig}`,
        `--lock-namespace=${lockNamespace}`,
        `--monitoring-port=${METRICS_PORT}`,
        ...args,
      ]),
      { PATH: process.env.PATH, ...env },
    );
    if (waitForReady) await scope.waitFor(name, async () => daemon.log().includes('Started workers'), signal);
    return await superviseOperator(scope, daemon, { name, metrics, probes, waitForReady: false, signal });
  } catch (error) {
    await scope.close();
    throw error;
  }
}

function apiServerPort(kubeconfig: string): number {
  const { clusters } = parse(readFileSync(kubeconfig, 'utf8')) as {
    clusters: { cluster: { server: string } }[];
  };
  const server = clusters[0]?.cluster.server ?? '';
  const port = /^https:\/\/127\.0\.0\.1:(\d+)$/.exec(server)?.[1];
  if (!port) throw new SetupError(`mpi-operator can reach only an API server on 127.0.0.1, not "${server}"`);
  return Number(port);
}

interface Network {
  inside(command: Command): Command;
  /** Resolves to the `host:port` at which this process reaches that port of the network. */
  expose(port: number): Promise<string>;
}

function thisNetwork(): Network {
  if (Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ internal }) => !internal)))
    throw new SetupError(
      'mpi-operator listens on every address, so it can share only a network that has just a loopback.',
    );
  return { inside: (command) => command, expose: async (port) => `127.0.0.1:${port}` };
}

/** A network namespace with only a loopback, on which the API server answers at the same port as on the host's. */
async function createNetwork(
  scope: ProcessScope,
  apiPort: number,
  signal: AbortSignal | undefined,
): Promise<Network> {
  if (process.getuid?.() !== 0)
    throw new SetupError('mpi-operator runs in a network namespace of its own, so run this as root.');
  const relay = (from: string | number, to: string | number): Command => [
    process.execPath,
    RELAY,
    String(from),
    String(to),
  ];
  const apiSocket = scope.path('api.sock');
  scope.start('relay-to-api-server', relay(apiSocket, apiPort));
  const { child } = scope.start('network', [
    'unshare',
    ...['--net', '/bin/sh', '-c', 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', 'sh'],
    ...relay(apiPort, apiSocket),
  ]);
  const pid = child.pid ?? NaN;
  // Until `unshare` has run, the process is still on the host's network, where the API server itself has this port.
  const isListening = async () =>
    readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(process.execPath) &&
    readFileSync(`/proc/${pid}/net/tcp`, 'utf8').includes(`:${apiPort.toString(16).toUpperCase()} `) &&
    existsSync(apiSocket);
  await scope.waitFor("mpi-operator's network", isListening, signal);

  const inside = (command: Command) => onNetworkOf(pid, command);
  return {
    inside,
    async expose(port) {
      const [socket, hostPort] = [scope.path(`${port}.sock`), await freePort()];
      scope.start(`relay-to-${port}`, inside(relay(socket, port)));
      scope.start(`relay-from-${hostPort}`, relay(hostPort, socket));
      return `127.0.0.1:${hostPort}`;
    },
  };
}
