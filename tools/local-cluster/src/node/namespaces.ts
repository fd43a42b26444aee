import { mkdirSync, symlinkSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FEWER_COLLECTIONS, SERVICE_RANGE } from '../control-plane/components.ts';
import type { ContainerRuntime } from '../install/container-runtime.ts';
import type { ProcessScope } from '../process/process-scope.ts';
import type { Command } from '../process/spawn-child.ts';
import { createCgroups, placeNode, readHierarchies } from './cgroups.ts';
import { NODE_ADDRESS, NODE_NAME } from './network.ts';
import { exposePort, onNetworkOf } from './host-access.ts';

const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const lines = (items: readonly string[]) => items.map((item) => `${item}\n`).join('');

export interface Namespaces {
  /** The host's pid for the node's process 1. */
  readonly pid: number;
  readonly cgroups: readonly string[];
  /** The same command, run in the node's namespaces and cgroups. */
  inside(command: Command): Command;
  /** The same command on the node's network, but with the host's mounts, so that all of the host's files are visible. */
  onNetwork(command: Command): Command;
  /** Makes a port on the node's loopback answer on the host's too. */
  expose(port: number): void;
}

/** Creates the node's cgroups and Linux namespaces. The namespaces are unnamed, so they end with their last process. */
export async function createNamespaces(
  scope: ProcessScope,
  runtime: ContainerRuntime,
  signal?: AbortSignal,
): Promise<Namespaces> {
  const placements = placeNode(readHierarchies(), basename(scope.directory));
  for (const placement of placements) {
    scope.removeCgroupOnClose(placement.root);
    createCgroups(placement);
  }
  const cgroups = placements.map(({ root }) => root);
  const joinRoots: Command = ['/bin/sh', script('join.sh'), scope.write('node/roots', lines(cgroups))];
  const daemons = scope.write('node/daemons', lines(placements.map(({ daemons }) => daemons)));
  const joinDaemons: Command = ['/bin/sh', script('join.sh'), daemons];
  const mounts = placements.map(
    ({ hierarchy: { mountPoint, type, options } }) => `${mountPoint} ${type} ${options}`,
  );
  scope.write('node/hierarchies', lines(mounts));

  const env = {
    ...runtime.env,
    // The node's other daemons are Go programs like the API server. Containers do not inherit this environment.
    ...FEWER_COLLECTIONS,
    PATH: `${linkIptables(scope, runtime)}:${runtime.env.PATH}`,
    HOME: scope.directory,
  };
  scope.start(
    'init',
    [
      // A new cgroup namespace is rooted at the cgroup of the process that creates it. So the process joins the
      // node's root cgroup, creates the namespace, and only then moves to the daemons' cgroup.
      ...joinRoots,
      ...['unshare', '--cgroup', ...joinDaemons],
      ...['unshare', '--net', '--mount', '--pid', '--uts', '--ipc', '--fork', '--kill-child'],
      ...[
        'bash',
        script('init.sh'),
        scope.path('node'),
        runtime.busybox,
        NODE_NAME,
        NODE_ADDRESS,
        SERVICE_RANGE,
      ],
    ],
    env,
  );
  const readPid = async () => Number(await readFile(scope.path('node/init.pid'), 'utf8'));
  const pid = await scope.waitFor(`the node's namespaces`, readPid, signal);

  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return {
    pid,
    cgroups,
    inside: (command) => [
      ...joinDaemons,
      ...['nsenter', `--target=${pid}`, '--net', '--mount', '--pid', '--uts', '--ipc', '--cgroup'],
      ...['env', '-i', ...variables, ...command],
    ],
    onNetwork: (command) => onNetworkOf(pid, command),
    expose: (port) => exposePort(scope, pid, port),
  };
}

function linkIptables(scope: ProcessScope, { xtables }: ContainerRuntime): string {
  const directory = scope.path('node/bin');
  mkdirSync(directory);
  for (const name of ['iptables', 'iptables-save', 'iptables-restore']) {
    if (xtables) symlinkSync(xtables, `${directory}/${name}`);
  }
  return directory;
}
