import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Agent, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import type { TestEnv } from '../env/env.ts';
import { type PendingWriteFaults, REWOUND_EVENTS, type WatchBreak } from '../env/faults.ts';
import type { Answer, OperatorRequest } from '../env/request-log.ts';
import { parseRequest } from './parse-request.ts';

export interface ProxyOptions {
  /** Says where the API server is, and as whom to talk to it. */
  readonly kubeconfig: string;
  readonly env: Pick<TestEnv, 'requests' | 'logs'>;
  readonly writeFaults: PendingWriteFaults;
  readonly onWrite: (what: string) => void;
  readonly onAnswer: (request: OperatorRequest, answer: Answer) => void;
  readonly onLeading: () => void;
  /** The API server itself has said that a watch is too old. */
  readonly onExpired: () => void;
  readonly crash: () => Promise<unknown>;
}

interface Kubeconfig {
  readonly clusters: [{ cluster: Record<string, string | boolean> }];
  readonly users: [{ user: Record<string, string> }];
}

interface Stream {
  readonly plural: string;
  readonly response: ServerResponse;
  /** The last events that it carried. */
  readonly sent: string[];
}

const failure = (code: number, reason: string): object => ({
  kind: 'Status',
  apiVersion: 'v1',
  status: 'Failure',
  code,
  reason,
  message: 'injected',
});

const isLogged = ({ resource }: OperatorRequest): boolean => resource !== 'leases' && resource !== 'events';

/** A refusal is a Status, except that of a path which nothing serves. */
function messageOf(refusal: Buffer): string {
  const body = refusal.toString();
  return body.startsWith('{') ? ((JSON.parse(body) as { message?: string }).message ?? '') : body;
}

/** A proxy on loopback between one replica and the API server, which injects faults. */
export class FaultyProxy {
  readonly #options: ProxyOptions;
  readonly #config: Kubeconfig;
  readonly #agent: Agent;
  readonly #streams = new Set<Stream>();
  readonly #delayedUntil = new Map<string, number>();
  readonly #server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    this.#serve(incoming, response).catch(() => response.destroy());
  });
  #stalledUntil = 0;

  constructor(options: ProxyOptions) {
    this.#options = options;
    this.#config = parse(readFileSync(options.kubeconfig, 'utf8')) as Kubeconfig;
    const given = { ...this.#config.clusters[0].cluster, ...this.#config.users[0].user };
    const [ca, cert, key] = ['certificate-authority', 'client-certificate', 'client-key'].map((name) =>
      atob(String(given[`${name}-data`])),
    );
    this.#agent = new Agent({ keepAlive: true, ca, cert, key });
  }

  /** Resolves to the path of a kubeconfig that leads here. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.#server.address() as AddressInfo;
    const config = structuredClone(this.#config);
    config.clusters[0].cluster = { server: `http://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true };
    config.users[0].user = {};
    const path = `${this.#options.kubeconfig}.${port}`;
    writeFileSync(path, stringify(config));
    return path;
  }

  close(): void {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  /** Each of these three returns whether there was an open watch to affect. */
  stall(ms: number): boolean {
    this.#stalledUntil = Math.max(this.#stalledUntil, Date.now() + ms);
    return this.#streams.size > 0;
  }

  delayWatch(plural: string, ms: number): boolean {
    this.#delayedUntil.set(plural, Date.now() + ms);
    return [...this.#streams].some((stream) => stream.plural === plural);
  }

  breakWatch(plural: string, how: WatchBreak): boolean {
    const streams = [...this.#streams].filter(
      (each) => each.plural === plural && (how !== 'rewound' || each.sent.length > 0),
    );
    for (const stream of streams) {
      const { response, sent } = stream;
      if (how === 'rewound') response.write(sent.join(''));
      else if (how === 'cut') response.destroy();
      else response.end(`${JSON.stringify({ type: 'ERROR', object: failure(410, 'Expired') })}\n`);
      if (how !== 'rewound') this.#streams.delete(stream);
    }
    return streams.length > 0;
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { env, writeFaults, crash, onWrite } = this.#options;
    const url = new URL(String(this.#config.clusters[0].cluster.server) + incoming.url);
    const {
      method,
      headers: { host, ...headers },
    } = incoming;
    const body = await buffer(incoming);
    const parsed = parseRequest(method, url);
    const isCountedWrite = parsed !== undefined && isLogged(parsed) && parsed.isWrite;
    if (isCountedWrite) {
      onWrite(`${method} ${url.pathname}`);
      env.requests.sent(parsed);
    }
    if (this.#stalledUntil > Date.now())
      return void (await sleep(this.#stalledUntil - Date.now()), response.destroy());

    const forward = (): Promise<IncomingMessage> =>
      new Promise((resolve, reject) =>
        request(url, { method, headers, agent: this.#agent }, resolve).on('error', reject).end(body),
      );
    if (parsed?.resource === 'pods/log') return this.#serveLog(parsed, url, response);

    const fault = isCountedWrite ? writeFaults.next() : undefined;
    if (!fault) return this.#relay(parsed, url, await forward(), response);
    if (fault.lands) await buffer(await forward());
    if (fault.answer === 'crash') await crash();
    if (typeof fault.answer === 'string') return void response.destroy();
    const { status, reason } = fault.answer;
    response.writeHead(status, {
      'content-type': 'application/json',
      ...(status === 429 && { 'retry-after': '1' }),
    });
    response.end(JSON.stringify(failure(status, reason)));
  }

  async #relay(
    parsed: OperatorRequest | undefined,
    url: URL,
    answer: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const { onLeading, onAnswer } = this.#options;
    const { statusCode: status = 502 } = answer;
    if (parsed && url.searchParams.has('watch') && status === 200)
      return this.#stream(answer, response, parsed.resource);
    if (parsed?.resource === 'leases' && parsed.isWrite && status < 300) onLeading();
    const reply = await buffer(answer);
    if (parsed && isLogged(parsed))
      onAnswer(parsed, { status, message: status < 300 ? '' : messageOf(reply) });
    response.writeHead(status, answer.headers).end(reply);
  }

  /** The API server would ask the kubelet, which is a model here and serves nothing. */
  #serveLog(
    { namespace, name = '' }: OperatorRequest,
    { searchParams }: URL,
    response: ServerResponse,
  ): void {
    const numberOf = (key: string): number => Number(searchParams.get(key) ?? Infinity);
    const { status, text } = this.#options.env.logs.read(namespace, name, {
      previous: searchParams.get('previous') === 'true',
      timestamps: searchParams.get('timestamps') === 'true',
      sinceSeconds: numberOf('sinceSeconds'),
      tailLines: numberOf('tailLines'),
      limitBytes: numberOf('limitBytes'),
    });
    const refusal = failure(status, status === 404 ? 'NotFound' : '');
    response.writeHead(status).end(status === 200 ? text : JSON.stringify(refusal));
  }

  async #stream(answer: IncomingMessage, response: ServerResponse, plural: string): Promise<void> {
    if (response.destroyed) return void answer.destroy();
    const stream: Stream = { plural, response, sent: [] };
    const heldMs = (): number =>
      Math.max(this.#stalledUntil, this.#delayedUntil.get(plural) ?? 0) - Date.now();
    this.#streams.add(stream);
    response.writeHead(answer.statusCode ?? 502, { 'content-type': 'application/json' }).flushHeaders();
    response.on('close', () => (this.#streams.delete(stream), answer.destroy()));
    for await (const line of createInterface(answer)) {
      while (heldMs() > 0) await sleep(heldMs());
      if (!this.#streams.has(stream)) return;
      if (line.startsWith('{"type":"ERROR"') && line.includes('"code":410')) this.#options.onExpired();
      response.write(`${line}\n`);
      if (stream.sent.push(`${line}\n`) > REWOUND_EVENTS) stream.sent.shift();
    }
    this.#streams.delete(stream);
    response.end();
  }
}
