import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Agent, request as send } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { parse, stringify } from 'yaml';

export interface Request {
  readonly method: string;
  readonly path: string;
  readonly isWatch: boolean;
  readonly fieldSelector: string | null;
  readonly body: string;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingMessage['headers'];
  readonly body: string;
}

/** `cut` closes the connection with no answer. */
export type Handler = (forward: () => Promise<Reply>, request: Request) => Promise<Reply | 'cut'>;

export const never = () => new Promise<never>(() => undefined);

export function refusal(code: number, reason: string, headers: Reply['headers'] = {}): Reply {
  const body = JSON.stringify({
    kind: 'Status',
    apiVersion: 'v1',
    status: 'Failure',
    code,
    reason,
    message: reason,
  });
  return { status: code, headers: { 'content-type': 'application/json', ...headers }, body };
}

/** A proxy on loopback between an operator and the API server. It records requests, and fails or delays chosen ones. */
export class FaultyProxy {
  readonly requests: Request[] = [];
  /** Everything that the API server has sent. */
  received = '';
  kubeconfig = '';
  readonly #rules: { method: string; suffix: string; handler: Handler; times: number }[] = [];
  readonly #paused = new Map<string, (() => void)[]>();
  readonly #rewrites = new Map<string, (text: string) => string>();
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch(() => response.destroy());
  });
  readonly #target: string;
  readonly #agent: Agent;

  /** It talks to the API server in `kubeconfig`, as the user named there. */
  static async start(kubeconfig: string): Promise<FaultyProxy> {
    const config = parse(readFileSync(kubeconfig, 'utf8'));
    const [{ cluster }, { user }] = [config.clusters[0], config.users[0]];
    const agent = new Agent({
      keepAlive: true,
      ca: atob(cluster['certificate-authority-data']),
      cert: atob(user['client-certificate-data']),
      key: atob(user['client-key-data']),
    });
    const proxy = new FaultyProxy(cluster.server, agent);
    await once(proxy.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = proxy.#server.address() as AddressInfo;
    config.clusters[0].cluster = { server: `http://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true };
    config.users[0].user = {};
    proxy.kubeconfig = `${kubeconfig}.${port}`;
    writeFileSync(proxy.kubeconfig, stringify(config));
    return proxy;
  }

  private constructor(target: string, agent: Agent) {
    this.#target = target;
    this.#agent = agent;
    // Idle connections stay open. One that closed just as the operator reused it would fail a request at random.
    this.#server.keepAliveTimeout = 0;
  }

  /** Hands the next requests whose path ends in `suffix` to `handler`. Returns a function that ends this. */
  on(method: string, suffix: string, handler: Handler, times = 1): () => void {
    const rule = { method, suffix, handler, times };
    this.#rules.push(rule);
    return () => void (rule.times = 0);
  }

  /** Holds back the events of a watch, so that the operator's cache goes stale. Returns a function that delivers them. */
  pauseWatch(plural: string): () => void {
    const held: (() => void)[] = [];
    this.#paused.set(plural, held);
    return () => {
      this.#paused.delete(plural);
      for (const deliver of held) deliver();
    };
  }

  /** Edits each event of a watch on its way to the operator. */
  rewriteWatch(plural: string, rewrite: (text: string) => string): void {
    this.#rewrites.set(plural, rewrite);
  }

  sent(method: string, suffix = ''): Request[] {
    return this.requests.filter((request) => request.method === method && request.path.endsWith(suffix));
  }

  get writes(): string[] {
    return this.requests
      .filter(({ method }) => method !== 'GET')
      .map(({ method, path, body }) => `${method} ${path} ${body}`);
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
    this.#agent.destroy();
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? '', this.#target);
    const {
      method = '',
      headers: { host, ...headers },
    } = incoming;
    const request = {
      method,
      path: url.pathname,
      isWatch: url.searchParams.has('watch'),
      fieldSelector: url.searchParams.get('fieldSelector'),
      body: await text(incoming),
    };
    this.requests.push(request);
    const open = () =>
      new Promise<IncomingMessage>((resolve, reject) =>
        send(url, { method, headers, agent: this.#agent }, resolve).on('error', reject).end(request.body),
      );
    if (request.isWatch) return this.#stream(await open(), response, url.pathname.split('/').at(-1) ?? '');

    const forward = async () => {
      const answer = await open();
      const body = await text(answer);
      this.received += body;
      return { status: answer.statusCode ?? 0, headers: answer.headers, body };
    };
    const rule = this.#rules.find(
      (each) => each.times > 0 && each.method === method && request.path.endsWith(each.suffix),
    );
    if (rule) rule.times--;
    const reply = await (rule ? rule.handler(forward, request) : forward());
    if (reply === 'cut') response.destroy();
    else response.writeHead(reply.status, reply.headers).end(reply.body);
  }

  async #stream(answer: IncomingMessage, response: ServerResponse, plural: string): Promise<void> {
    response.writeHead(answer.statusCode ?? 0, answer.headers).flushHeaders();
    response.on('close', () => answer.destroy());
    let rest = '';
    for await (const chunk of answer.setEncoding('utf8')) {
      this.received += chunk;
      const lines = `${rest}${chunk}`.split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        const deliver = () => response.write(`${this.#rewrites.get(plural)?.(line) ?? line}\n`);
        const held = this.#paused.get(plural);
        if (held) held.push(deliver);
        else deliver();
      }
    }
    response.end(rest);
  }
}
