import { mkdirSync, symlinkSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SERVICE_RANGE } from '../control-plane/components.ts';
import type { ContainerRuntime } from '../install/container-runtime.ts';
import type { Sandbox } from '../process/sandbox.ts';
import type { Command } from '../process/tether.ts';
import { createCgroups, placeNode, readHierarchies } from './cgroups.ts';
import { NODE_ADDRESS, NODE_NAME } from './network.ts';
import { exposePort, onNetworkOf } from './visit.ts';

const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const lines = (items: readonly string[]) => items.map((item) => `${item}\n`).join('');

export interface Namespaces {
  /** The host's pid for the node's process 1. */
  readonly pid: number;
  readonly cgroups: readonly string[];
  /** The same command, run in the node's namespaces and cgroups. */
  inside(command: Command): Command;
  /** The same command on the node's network, but with the host's files, which may hold our own scripts. */
  onNetwork(command: Command): Command;
  /** Makes a port on the node's loopback answer on the host's too. */
  expose(port: number): void;
}

/** Makes the node's walls. The namespaces have no names, so nothing has to delete them. */
export async function createNamespaces(
  sandbox: Sandbox,
  runtime: ContainerRuntime,
  signal?: AbortSignal,
): Promise<Namespaces> {
  const placements = placeNode(readHierarchies(), basename(sandbox.directory));
  for (const placement of placements) {
    sandbox.removeCgroupOnClose(placement.root);
    createCgroups(placement);
  }
  const cgroups = placements.map(({ root }) => root);
  const joinRoots: Command = ['/bin/sh', script('join.sh'), sandbox.write('node/roots', lines(cgroups))];
  const daemons = sandbox.write('node/daemons', lines(placements.map(({ daemons }) => daemons)));
  const joinDaemons: Command = ['/bin/sh', script('join.sh'), daemons];
  const mounts = placements.map(
    ({ hierarchy: { mountPoint, type, options } }) => `${mountPoint} ${type} ${options}`,
  );
  sandbox.write('node/hierarchies', lines(mounts));

  const env = {
    ...runtime.env,
    PATH: `${linkIptables(sandbox, runtime)}:${runtime.env.PATH}`,
    HOME: sandbox.directory,
  };
  sandbox.start(
    'init',
    [
      // A cgroup namespace is rooted where its maker stands, so we step into the root, and then on.
      ...joinRoots,
      ...['unshare', '--cgroup', ...joinDaemons],
      ...['unshare', '--net', '--mount', '--pid', '--uts', '--ipc', '--fork', '--kill-child'],
      ...[
        'bash',
        script('init.sh'),
        sandbox.path('node'),
        runtime.busybox,
        NODE_NAME,
        NODE_ADDRESS,
        SERVICE_RANGE,
      ],
    ],
    env,
  );
  const readPid = async () => Number(await readFile(sandbox.path('node/init.pid'), 'utf8'));
  const pid = await sandbox.waitFor(`the node's namespaces`, readPid, signal);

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
    expose: (port) => exposePort(sandbox, pid, port),
  };
}

function linkIptables(sandbox: Sandbox, { xtables }: ContainerRuntime): string {
  const directory = sandbox.path('node/bin');
  mkdirSync(directory);
  for (const name of ['iptables', 'iptables-save', 'iptables-restore']) {
    if (xtables) symlinkSync(xtables, `${directory}/${name}`);
  }
  return directory;
}
