import { once } from 'node:events';
import { type Command, SetupError, spawnChild } from '@muster/local-cluster';
import { RequestHelperClient } from './request-helper-client.ts';
import { isLoopback, type Method, type Reply, send } from './send.ts';

/** Where coordinators and servers can be reached, by IP address. */
export interface Network {
  /** The same command, run on this network with the host's files. */
  place(command: Command): Command;
  request(method: Method, url: string): Promise<Reply>;
}

export interface PrivateNetwork extends Network {
  readonly isPrivate: true;
  stop(): Promise<void>;
}

/** The host's 127.0.0.0/8, and nothing else. */
export const loopback: Network = {
  place: (command) => command,
  async request(method, url) {
    if (!isLoopback(new URL(url).hostname))
      throw new Error(`${url} is not on loopback. For a pod's address, use networkOf(node).`);
    return send(method, url);
  },
};

/** The network of a process, such as a full node's. Keep the result: its requests share a helper process. */
export function networkOf({ pid }: { readonly pid: number }): Network {
  const place = (command: Command): Command => ['nsenter', `--target=${pid}`, '--net', ...command];
  const helper = new RequestHelperClient(place);
  return { place, request: (method, url) => helper.request(method, url) };
}

/** A network namespace with a loopback device and no way in or out. It needs root and iproute2. */
export async function startPrivateNetwork(): Promise<PrivateNetwork> {
  const { child, exited, kill } = spawnChild(
    ['unshare', '--net', 'sh', '-c', 'ip link set lo up && echo up && exec sleep 2147483647'],
    { stdio: ['ignore', 'pipe', 'ignore'] },
  );
  const up = child.stdout && (await Promise.race([once(child.stdout, 'data'), exited.then(() => false)]));
  if (!up || child.pid === undefined)
    throw new SetupError('Could not make a network namespace. That needs root, util-linux and iproute2.');
  return { ...networkOf({ pid: child.pid }), isPrivate: true, stop: async () => void (await kill()) };
}
