import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from '../client.ts';
import type { Identity } from '../credentials/public-types.ts';
import type { Credentials } from '../credentials/load.ts';
import { Renewal } from '../credentials/renewal.ts';
import { hasStatus, TransportError } from '../errors.ts';
import { refusal, warningsIn } from './answer.ts';
import { Call } from './call.ts';
import type { Gate } from './gate.ts';
import { KEEP_ALIVE_MS, Pool } from './pool.ts';

/** One try of one request. For a watch, `seconds` ends when the server accepts it. */
export interface RequestReport {
  readonly method: string;
  /** The plural, such as `pods`. */
  readonly resource: string;
  readonly status: number | 'error';
  readonly seconds: number;
  /** Spent waiting for a slot or a token. */
  readonly waitedSeconds: number;
}

export interface RequesterOptions {
  readonly userAgent: string;
  readonly timeoutMs: number;
  readonly onRequest?: ((report: RequestReport) => void) | undefined;
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface Request {
  /** What is asked, for messages: `create pods default/web`. */
  readonly what: string;
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly resource: string;
  readonly path: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: string;
  /** Whether it does no harm to send it twice. */
  readonly repeatable: boolean;
}

export interface StreamOptions extends RequestOptions {
  /** How long the server may take to end the body, on top of `timeoutMs`. For ever when undefined. */
  readonly lastsMs: number | undefined;
  readonly onOpen?: (() => void) | undefined;
}

/** What one request has used up so far. */
interface Tries {
  leftMs: number;
  throttled: number;
  renewed: boolean;
  /** The error of a try on a stale socket. */
  lost?: TransportError;
  identity?: Identity;
  stale?: boolean;
}

type Consume<T> = (response: IncomingMessage) => T | Promise<T>;

const MOST_THROTTLED_RETRIES = 5;

/** Sends requests through the gate, and tries again only where that is safe and likely to help. */
export class Requester {
  readonly #server: string;
  readonly #gate: Gate;
  readonly #options: RequesterOptions;
  readonly #pool: Pool;
  readonly #renewal: Renewal;
  readonly #calls = new Set<Call>();
  readonly #closing = new AbortController();

  constructor(credentials: Credentials, gate: Gate, options: RequesterOptions) {
    this.#server = credentials.server;
    this.#gate = gate;
    this.#options = options;
    this.#pool = new Pool(credentials);
    this.#renewal = new Renewal(() => credentials.identify(this.#closing.signal));
  }

  /** Resolves to the body of a successful answer. */
  async fetch(request: Request, options: RequestOptions = {}): Promise<string> {
    const call = this.#begin(request, options.signal);
    try {
      return await this.#persist(call, request, options, (response) => call.readText(response));
    } finally {
      this.#end(call);
    }
  }

  /** Yields the body as it comes. It holds a slot only until the answer's headers are in. */
  async *stream(request: Request, options: StreamOptions): AsyncGenerator<Buffer> {
    const call = this.#begin(request, options.signal);
    try {
      const response = await this.#persist(call, request, options, (opened) => opened);
      response.socket?.setKeepAlive(true, KEEP_ALIVE_MS);
      const { lastsMs, timeoutMs = this.#options.timeoutMs } = options;
      call.limit(lastsMs === undefined ? undefined : lastsMs + timeoutMs);
      options.onOpen?.();
      try {
        yield* response;
      } catch (error) {
        throw call.explain(error);
      }
      call.throwIfStopped();
    } finally {
      this.#end(call);
    }
  }

  close(): void {
    for (const call of this.#calls) call.stop('ABORT_ERR', 'the client was closed');
    this.#closing.abort();
    this.#pool.retire();
  }

  #begin(request: Request, signal: AbortSignal | undefined): Call {
    const call = new Call(request.what, this.#server, signal);
    if (this.#closing.signal.aborted) call.stop('ABORT_ERR', 'the client was closed');
    this.#calls.add(call);
    return call;
  }

  #end(call: Call): void {
    call.end();
    this.#calls.delete(call);
  }

  async #persist<T>(call: Call, request: Request, options: RequestOptions, consume: Consume<T>): Promise<T> {
    const tries: Tries = {
      leftMs: options.timeoutMs ?? this.#options.timeoutMs,
      throttled: 0,
      renewed: false,
    };
    for (;;) {
      try {
        return await this.#try(call, request, options, tries, consume);
      } catch (error) {
        const pauseMs = this.#pauseAfter(error, request, tries);
        if (pauseMs === undefined) {
          // If the lost try of a write landed, its repeat collides with it or finds the quota spent.
          const unsure = request.method !== 'GET' && hasStatus(error, 403, 409);
          throw unsure ? (tries.lost ?? error) : error;
        }
        call.sent = tries.lost !== undefined;
        tries.leftMs -= pauseMs;
        if (pauseMs > 0) await call.pause(pauseMs);
      }
    }
  }

  /** How long to wait before the next try, if there is to be one. */
  #pauseAfter(error: unknown, request: Request, tries: Tries): number | undefined {
    if (error instanceof TransportError && tries.stale && !tries.lost) {
      // Whatever closed this connection has probably closed the idle ones too.
      this.#pool.retire();
      if (!request.repeatable) return undefined;
      tries.lost = error;
      return 0;
    }
    if (hasStatus(error, 401) && !tries.renewed && tries.identity) {
      tries.renewed = true;
      return this.#renewal.refused(tries.identity) ? 0 : undefined;
    }
    if (hasStatus(error, 429) && error.retryAfterMs !== undefined) {
      // Requests that were refused together should not come back together.
      const pauseMs = error.retryAfterMs * (1 + Math.random() / 4);
      if (tries.throttled++ < MOST_THROTTLED_RETRIES && pauseMs < tries.leftMs) return pauseMs;
    }
    return undefined;
  }

  async #try<T>(
    call: Call,
    request: Request,
    options: RequestOptions,
    tries: Tries,
    consume: Consume<T>,
  ): Promise<T> {
    call.throwIfStopped();
    const gated = options.priority !== 'urgent';
    const queuedAt = performance.now();
    if (gated && !this.#gate.tryEnter()) {
      await call.wait<undefined>((resolve) =>
        this.#gate.enqueue(() => resolve(undefined), options.lane, options.priority === 'background'),
      );
    }
    const startedAt = performance.now();
    let status: RequestReport['status'] | undefined;
    try {
      call.limit(tries.leftMs);
      const known = this.#renewal.current();
      tries.identity = 'then' in known ? await call.race(known) : known;
      options.guard?.();
      call.throwIfStopped();

      status = 'error';
      const response = await this.#send(call, request, tries.identity, tries);
      const { statusCode = 0, headers } = response;
      const succeeded = statusCode >= 200 && statusCode < 300;
      const body = succeeded ? await consume(response) : await call.readText(response);
      status = statusCode;
      if (headers.warning) warningsIn(headers.warning).forEach((text) => this.#options.onWarning?.(text));
      if (succeeded) return body as T;
      throw refusal(request.what, statusCode, headers, body as string);
    } finally {
      call.limit(undefined);
      if (gated) this.#gate.leave();
      const tookMs = performance.now() - startedAt;
      tries.leftMs -= tookMs;
      if (status !== undefined) {
        const { method, resource } = request;
        const waitedSeconds = (startedAt - queuedAt) / 1000;
        this.#options.onRequest?.({ method, resource, status, seconds: tookMs / 1000, waitedSeconds });
      }
    }
  }

  async #send(call: Call, request: Request, identity: Identity, tries: Tries): Promise<IncomingMessage> {
    const headers: OutgoingHttpHeaders = {
      accept: 'application/json',
      'user-agent': this.#options.userAgent,
      ...identity.headers,
      ...request.headers,
    };
    // Without a length, Node sends the body of a DELETE unframed.
    if (request.body !== undefined) headers['content-length'] = Buffer.byteLength(request.body);
    let outgoing: ClientRequest | undefined;
    tries.stale = false;
    try {
      outgoing = this.#pool.request(identity, request.method, request.path, headers);
      return await call.send(outgoing, request.body, this.#pool.secure);
    } catch (error) {
      const failure = call.explain(error);
      tries.stale = outgoing?.reusedSocket && (failure.code === 'ECONNRESET' || failure.code === 'EPIPE');
      throw failure;
    }
  }
}
