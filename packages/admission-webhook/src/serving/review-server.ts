import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Logger, Metrics } from '@muster/controller-runtime';
import { ConfigError } from '@muster/kube-client';
import type { KeyPair } from '../certificates/source.ts';
import type { Hook } from '../review/hook.ts';
import { type AdmissionReview, MalformedReview, parseReview } from '../review/request.ts';
import { type AdmissionHandler, answerTo, type Verdict } from '../review/verdict.ts';
import { LARGEST_REVIEW_BYTES, readBody } from './read-body.ts';
import { type PathObserver, webhookMetrics } from './webhook-metrics.ts';

export interface ReviewServerOptions {
  readonly hooks: readonly Pick<Hook, 'path' | 'review'>[];
  readonly metrics: Pick<Metrics, 'registry'>;
  readonly log: Logger;
  /** For each of the handshake, the headers and the body. 10 s by default. */
  readonly clientTimeoutMs?: number;
}

interface Route {
  readonly review: AdmissionHandler;
  readonly observer: PathObserver;
}

interface Reply {
  readonly status: number;
  readonly body: string;
}

/**
 * Longer than the 90 s for which the API server keeps an idle connection, so that we never close one just as it is
 * reused.
 */
const IDLE_TIMEOUT_MS = 120_000;
/** No API server waits longer than this for a verdict. */
const MAX_REVIEW_MS = 30_000;
const TLS = { minVersion: 'TLSv1.2' } as const;

/** Answers AdmissionReviews over HTTPS. Handshakes fail until it has been given a certificate. */
export class ReviewServer {
  readonly #server: Server;
  readonly #routes: ReadonlyMap<string, Route>;
  readonly #log: Logger;
  readonly #timeoutMs: number;
  #isShuttingDown = false;
  #inFlight = 0;

  constructor({ hooks, metrics, log, clientTimeoutMs = 10_000 }: ReviewServerOptions) {
    const observe = webhookMetrics(metrics.registry);
    this.#routes = new Map(hooks.map(({ path, review }) => [path, { review, observer: observe(path) }]));
    this.#log = log;
    this.#timeoutMs = clientTimeoutMs;
    this.#server = createServer(
      { ...TLS, handshakeTimeout: clientTimeoutMs, connectionsCheckingInterval: clientTimeoutMs / 4 },
      (request, response) => void this.#handle(request, response),
    );
    this.#server.headersTimeout = clientTimeoutMs;
    this.#server.requestTimeout = 2 * clientTimeoutMs;
    this.#server.keepAliveTimeout = this.#server.timeout = IDLE_TIMEOUT_MS;
  }

  /** Resolves to the port. */
  async listen(at: { readonly host?: string | undefined; readonly port: number }): Promise<number> {
    try {
      await once(this.#server.listen(at), 'listening');
    } catch (error) {
      const problem = `cannot listen on ${at.host ?? ''}:${at.port}: ${(error as Error).message}`;
      throw new ConfigError(problem, { cause: error });
    }
    this.#server.on('error', (err) => this.#log.error({ err }, 'Cannot accept a connection'));
    return (this.#server.address() as AddressInfo).port;
  }

  /** Serves this certificate on new connections. Open connections are not affected. */
  setCertificate({ cert, key }: KeyPair): void {
    this.#server.setSecureContext({ ...TLS, cert, key });
  }

  /** Keeps answering, but closes each connection after its next answer, so that callers move to another replica. */
  beginShutdown(): void {
    this.#isShuttingDown = true;
  }

  /** @deprecated Use `setCertificate`. */
  present(pair: KeyPair): void {
    this.setCertificate(pair);
  }

  /** @deprecated Use `beginShutdown`. */
  leave(): void {
    this.beginShutdown();
  }

  /** Resolves once the reviews under way have been answered. */
  async close(): Promise<void> {
    this.beginShutdown();
    const timer = setTimeout(() => this.#server.closeAllConnections(), MAX_REVIEW_MS);
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#closeConnectionsIfIdle();
    await closed;
    clearTimeout(timer);
  }

  /**
   * The API server keeps spare connections that have never carried a request. `Server.close` alone would wait for them.
   */
  #closeConnectionsIfIdle(): void {
    if (this.#inFlight === 0 && !this.#server.listening) this.#server.closeAllConnections();
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#inFlight++;
    response.once('close', () => {
      this.#inFlight--;
      this.#closeConnectionsIfIdle();
    });
    // The API server appends its timeout as a query.
    const [path = ''] = (request.url ?? '').split('?', 1);
    const route = this.#routes.get(path);
    const startedAt = performance.now();
    route?.observer.started();
    const { status, body } = route
      ? await this.#reply(request, route)
      : { status: 404, body: `not found; try ${[...this.#routes.keys()].join(', ')}\n` };
    response.writeHead(status, {
      'content-type': status === 200 ? 'application/json' : 'text/plain; charset=utf-8',
      'content-length': Buffer.byteLength(body),
      ...(status === 405 && { allow: 'POST' }),
      ...(this.#isShuttingDown && { connection: 'close' }),
    });
    response.end(body);
    route?.observer.finished(status, (performance.now() - startedAt) / 1000);
  }

  async #reply(request: IncomingMessage, route: Route): Promise<Reply> {
    if (request.method !== 'POST') return { status: 405, body: 'send an AdmissionReview with POST\n' };
    const body = await readBody(request, this.#timeoutMs);
    if (body.kind === 'too-large')
      return { status: 413, body: `a review may have at most ${LARGEST_REVIEW_BYTES} bytes\n` };
    if (body.kind !== 'whole') return { status: 408, body: 'the body did not arrive\n' };
    try {
      const review = parseReview(body.text);
      const verdict = await this.#callHandler(review, route);
      route.observer.answered(verdict.allowed);
      return { status: 200, body: JSON.stringify(answerTo(review, verdict)) };
    } catch (error) {
      return { status: 400, body: `malformed AdmissionReview: ${(error as Error).message}\n` };
    }
  }

  async #callHandler({ request }: AdmissionReview, { review, observer }: Route): Promise<Verdict> {
    try {
      return await review(request);
    } catch (err) {
      if (err instanceof MalformedReview) throw err;
      observer.threw();
      this.#log.error({ namespace: request.namespace, name: request.name, err }, 'Cannot review a request');
      const message = `the request could not be checked, so try again: ${(err as Error).message}`;
      return { allowed: false, reason: 'InternalError', message };
    }
  }
}
