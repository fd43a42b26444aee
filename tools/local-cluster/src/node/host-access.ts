import { fileURLToPath } from 'node:url';
import type { ProcessScope } from '../process/process-scope.ts';
import type { Command } from '../process/spawn-child.ts';

export const RELAY = fileURLToPath(new URL('relay.js', import.meta.url));

/** The same command on the network of the node with this pid. nsenter does not fork here, so signals reach the command. */
export function onNetworkOf(pid: number, command: Command): Command {
  return ['nsenter', `--target=${pid}`, '--net', ...command];
}

/** Makes a port on that node's loopback answer on the host's too, until the scope is closed. */
export function exposePort(scope: ProcessScope, pid: number, port: number): void {
  const socket = scope.path(`${port}.sock`);
  scope.start('relay-node', onNetworkOf(pid, [process.execPath, RELAY, socket, String(port)]));
  scope.start('relay-host', [process.execPath, RELAY, String(port), socket]);
}
