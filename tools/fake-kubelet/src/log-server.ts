import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { Nodes } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { FakeKubelet } from './kubelet.ts';

interface Line {
  readonly at: number;
  readonly text: string;
}

/**
 * The kubelet's endpoint for logs, on loopback. A pod has one log, whichever container is asked for, and a log is never
 * followed.
 */
export class LogServer {
  /** By `namespace/name`: the log of each run of the container, oldest first. */
  readonly #runs = new Map<string, Line[][]>();
  readonly #server: Server;

  /** Creates the kubelet's Node, with this server's address. The API server must trust `credentials`. */
  static async start(
    { client, nodeName }: FakeKubelet,
    credentials: { readonly cert: string; readonly key: string },
  ): Promise<LogServer> {
    const logs = new LogServer(createServer(credentials));
    await once(logs.#server.listen(0, '127.0.0.1'), 'listening');
    const status = {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: (logs.#server.address() as AddressInfo).port } },
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    try {
      await client.create(Nodes, { metadata: { name: nodeName }, status });
    } catch (error) {
      logs.close();
      throw error;
    }
    return logs;
  }

  private constructor(server: Server) {
    this.#server = server.on('request', ({ url = '' }, response) => {
      const { pathname, searchParams } = new URL(url, 'https://loopback');
      const [, , namespace, name] = pathname.split('/');
      const lines = this.#runs
        .get(`${namespace}/${name}`)
        ?.at(searchParams.get('previous') === 'true' ? -2 : -1);
      if (lines) response.end(select(lines, searchParams));
      else response.writeHead(400).end(`pod "${name}" has no such container`);
    });
  }

  /** Begins an empty log, as a new container does. The one before it becomes the previous log. */
  startRun(pod: Pod): void {
    this.#runs.set(keyOf(pod), [...(this.#runs.get(keyOf(pod)) ?? []), []]);
  }

  write(pod: Pod, ...lines: string[]): void {
    const run = this.#runs.get(keyOf(pod))?.at(-1);
    if (!run) throw new Error(`The pod ${keyOf(pod)} has no container`);
    run.push(...lines.map((text) => ({ at: Date.now(), text })));
  }

  remove(pod: Pod): void {
    this.#runs.delete(keyOf(pod));
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}

const keyOf = ({ metadata }: Pod): string => `${metadata?.namespace}/${metadata?.name}`;

/** As in the kubelet, the limit on bytes cuts off the end of what the other options select. */
function select(lines: readonly Line[], query: URLSearchParams): Buffer {
  const number = (name: string) => Number(query.get(name) ?? Infinity);
  const sinceTime = query.get('sinceTime');
  const since = sinceTime === null ? Date.now() - 1000 * number('sinceSeconds') : Date.parse(sinceTime);
  const stamp = (at: number) =>
    query.get('timestamps') === 'true' ? new Date(at).toISOString().replace('Z', '000000Z ') : '';
  const selected = lines
    .slice(Math.max(0, lines.length - number('tailLines')))
    .filter(({ at }) => at >= since);
  const log = selected.map(({ at, text }) => `${stamp(at)}${text}\n`).join('');
  return Buffer.from(log).subarray(0, number('limitBytes'));
}
