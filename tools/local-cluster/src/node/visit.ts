import { fileURLToPath } from 'node:url';
import type { Sandbox } from '../process/sandbox.ts';
import type { Command } from '../process/tether.ts';

export const RELAY = fileURLToPath(new URL('relay.js', import.meta.url));

/** The same command on the network of the node with this pid. It keeps its own pid, so signals reach it. */
export function onNetworkOf(pid: number, command: Command): Command {
  return ['nsenter', `--target=${pid}`, '--net', ...command];
}

/** Makes a port on that node's loopback answer on the host's too, for as long as the sandbox lasts. */
export function exposePort(sandbox: Sandbox, pid: number, port: number): void {
  const socket = sandbox.path(`${port}.sock`);
  sandbox.start('relay-node', onNetworkOf(pid, [process.execPath, RELAY, socket, String(port)]));
  sandbox.start('relay-host', [process.execPath, RELAY, String(port), socket]);
}
