import type { RequestOptions } from '../client.ts';
import type { Identity } from '../credentials/public-types.ts';
import type { Credentials } from '../credentials/load.ts';
import { Renewal } from '../credentials/renewal.ts';
import { hasStatus, TransportError } from '../errors.ts';
import { refusal, unzipText, warningsIn } from './answer.ts';
import { Call } from './call.ts';
import type { Exchange, Stage } from './exchange.ts';
import type { Gate } from './gate.ts';
import type { Message } from './request-text.ts';
import type { Head } from './response-parser.ts';
import { Route } from './route.ts';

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

export interface Request extends Message {
  /** What is asked, for messages: `create pods default/web`. */
  readonly what: string;
  readonly resource: string;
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
  stale?: boolean | undefined;
}

const MOST_THROTTLED_RETRIES = 5;

/** Sends requests through the gate, and tries again only where that is safe and likely to help. */
export class Requester {
  readonly #server: string;
  readonly #gate: Gate;
  readonly #options: RequesterOptions;
  readonly #route: Route;
  readonly #renewal: Renewal;
  readonly #calls = new Set<Call>();
  readonly #closing = new AbortController();

  constructor(credentials: Credentials, gate: Gate, options: RequesterOptions) {
    this.#server = credentials.server;
    this.#gate = gate;
    this.#options = options;
    this.#route = new Route(credentials, options.userAgent);
    this.#renewal = new Renewal(() => credentials.identify(this.#closing.signal));
  }

  /** Resolves to the body of a successful answer. */
  async fetch(request: Request, options: RequestOptions = {}): Promise<string> {
    const call = this.#begin(request, options.signal);
    try {
      return textOf(request, await this.#persist(call, request, options, 'end'));
    } finally {
      this.#end(call);
    }
  }

  /** Yields the body as it comes. It holds a slot only until the answer's headers are in. */
  async *stream(request: Request, options: StreamOptions): AsyncGenerator<Buffer> {
    const call = this.#begin(request, options.signal);
    try {
      const exchange = await this.#persist(call, request, options, 'head');
      const { lastsMs, timeoutMs = this.#options.timeoutMs } = options;
      call.limit(lastsMs === undefined ? undefined : lastsMs + timeoutMs);
      options.onOpen?.();
      for (;;) {
        try {
          await exchange.until('data');
        } catch (error) {
          throw call.explain(error);
        }
        call.throwIfStopped();
        const chunk = exchange.take();
        if (chunk.length === 0) return;
        yield chunk;
      }
    } finally {
      this.#end(call);
    }
  }

  close(): void {
    for (const call of this.#calls) call.stop('ABORT_ERR', 'the client was closed');
    this.#closing.abort();
    this.#route.reset();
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

  async #persist(call: Call, request: Request, options: RequestOptions, stage: Stage): Promise<Exchange> {
    const tries: Tries = {
      leftMs: options.timeoutMs ?? this.#options.timeoutMs,
      throttled: 0,
      renewed: false,
    };
    for (;;) {
      try {
        return await this.#try(call, request, options, tries, stage);
      } catch (error) {
        const pauseMs = this.#pauseAfter(error, request, tries);
        if (pauseMs === undefined) {
          // If the lost try of a write landed, its repeat collides with it or finds the quota spent.
          const unsure = request.method !== 'GET' && hasStatus(error, 403, 409);
          throw unsure ? (tries.lost ?? error) : error;
        }
        call.wasLost = tries.lost !== undefined;
        call.exchange = undefined;
        tries.leftMs -= pauseMs;
        if (pauseMs > 0) await call.pause(pauseMs);
      }
    }
  }

  /** How long to wait before the next try, if there is to be one. */
  #pauseAfter(error: unknown, request: Request, tries: Tries): number | undefined {
    if (error instanceof TransportError && tries.stale && !tries.lost) {
      // Whatever closed this connection has probably closed the idle ones too.
      this.#route.reset();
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

  async #try(
    call: Call,
    request: Request,
    options: RequestOptions,
    tries: Tries,
    stage: Stage,
  ): Promise<Exchange> {
    call.throwIfStopped();
    tries.stale = false;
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
      let exchange: Exchange | undefined;
      let head: Head;
      try {
        call.exchange = exchange = this.#route.send(tries.identity, request);
        head = await exchange.until(stage);
        if (head.status >= 300) await exchange.until('end');
      } catch (error) {
        const failure = call.explain(error);
        tries.stale = exchange?.isReusing && !exchange.head && /^(ECONNRESET|EPIPE)$/.test(failure.code);
        throw failure;
      }
      status = head.status;
      for (const text of warningsIn(head.headers.warning)) this.#options.onWarning?.(text);
      if (status < 300) return exchange;
      throw refusal(request.what, head, await textOf(request, exchange));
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
}

function textOf({ what }: Request, exchange: Exchange): string | Promise<string> {
  const body = exchange.take();
  return exchange.head?.headers['content-encoding'] === 'gzip' ? unzipText(what, body) : body.toString();
}
