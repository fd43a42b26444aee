import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { PassThrough, pipeline, type Readable } from 'node:stream';
import type { RequestOptions } from '../client.ts';
import { IdentityCache } from '../credentials/identity-cache.ts';
import type { Credentials, Identity } from '../credentials/types.ts';
import { hasStatus, type TransportError } from '../errors.ts';
import { Call } from './call.ts';
import { ConnectionPool, type HttpRequest } from './connection-pool.ts';
import { LoadShedder, type ProtectedCall } from './load-shedder.ts';
import type { RequestLimiter, Ticket } from './request-limiter.ts';
import { decodeBody, decoded, readBody, responseError, warningsIn } from './responses.ts';
import { RetryPolicy } from './retry-policy.ts';

/** One attempt of one request. For a watch, `seconds` ends when the API server accepts it. */
export interface RequestReport {
  readonly method: string;
  /** The plural, such as `pods`. */
  readonly resource: string;
  readonly status: number | 'error';
  readonly seconds: number;
  /** Spent waiting under `maxInFlight` and `qps`. */
  readonly waitedSeconds: number;
}

export interface RequesterOptions {
  readonly userAgent: string;
  readonly timeoutMs: number;
  readonly onRequest?: ((report: RequestReport) => void) | undefined;
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface Request extends HttpRequest {
  /** Describes the request in error messages: `create pods default/web`. */
  readonly what: string;
  readonly resource: string;
  /** Whether sending it twice has the same effect as sending it once. */
  readonly idempotent: boolean;
}

export interface StreamOptions extends RequestOptions {
  /** How long the body may last, on top of `timeoutMs`. There is no limit when it is undefined. */
  readonly bodyTimeoutMs: number | undefined;
  readonly onOpen?: (() => void) | undefined;
}

/** A response with a 2xx status. `text` is empty if the body was left unread, to be streamed. */
interface Success {
  readonly response: IncomingMessage;
  readonly text: string;
}

/** Sends requests: waits for the limiter and for credentials, applies the deadline, and retries. */
export class Requester {
  readonly #credentials: Credentials;
  readonly #limiter: RequestLimiter;
  readonly #shedder: LoadShedder;
  readonly #options: RequesterOptions;
  readonly #identities: IdentityCache;
  readonly #calls = new Set<Call>();
  readonly #closed = new AbortController();
  readonly #commonHeaders = new WeakMap<Identity, OutgoingHttpHeaders>();
  #pool: ConnectionPool | undefined;

  constructor(credentials: Credentials, limiter: RequestLimiter, options: RequesterOptions) {
    this.#credentials = credentials;
    this.#limiter = limiter;
    this.#shedder = new LoadShedder(limiter);
    this.#options = options;
    this.#identities = new IdentityCache(() => credentials.identify(this.#closed.signal));
  }

  /** Resolves to the body of a successful response. */
  async fetch(request: Request, options: RequestOptions = {}): Promise<string> {
    const call = this.#beginCall(request, options.signal);
    const { priority, shedLoadAfterMs } = options;
    const protection =
      priority === 'urgent' && shedLoadAfterMs !== undefined
        ? this.#shedder.protect(shedLoadAfterMs)
        : undefined;
    try {
      return (await this.#sendWithRetries(call, request, options, { isStream: false, protection })).text;
    } finally {
      protection?.end();
      this.#endCall(call);
    }
  }

  /** Yields the body as it arrives. It holds a slot of the limiter only until the response's headers are in. */
  async *stream(request: Request, options: StreamOptions): AsyncGenerator<Buffer> {
    const call = this.#beginCall(request, options.signal);
    try {
      const { response } = await this.#sendWithRetries(call, request, options, { isStream: true });
      const { bodyTimeoutMs, timeoutMs = this.#options.timeoutMs } = options;
      call.setDeadline(bodyTimeoutMs === undefined ? undefined : bodyTimeoutMs + timeoutMs);
      const body = this.#credentials.proxy?.protocol === 'https:' ? withoutBackpressure(response) : response;
      options.onOpen?.();
      try {
        for await (const chunk of decoded(response, body)) {
          call.throwIfCancelled();
          yield chunk as Buffer;
        }
      } catch (error) {
        throw this.#onNetworkError(call, error);
      }
      // Cancelling discards the unread part of a body that has fully arrived, which looks like a normal end.
      call.throwIfCancelled();
    } finally {
      this.#endCall(call);
    }
  }

  close(): void {
    for (const call of this.#calls) call.cancel('ABORT_ERR', 'the client was closed');
    this.#closed.abort();
    this.#dropConnections();
  }

  /**
   * What breaks one connection, such as a load balancer that fails over, usually breaks the idle ones too, and may
   * do so without a reset. Finding that out with one timeout for each would take long enough to lose a Lease.
   */
  readonly #dropConnections = (): void => this.#pool?.drain();

  #beginCall(request: Request, signal: AbortSignal | undefined): Call {
    const call = new Call(request.what, this.#credentials.server, signal, this.#dropConnections);
    if (this.#closed.signal.aborted) call.cancel('ABORT_ERR', 'the client was closed');
    this.#calls.add(call);
    return call;
  }

  #endCall(call: Call): void {
    call.end();
    this.#calls.delete(call);
  }

  async #sendWithRetries(
    call: Call,
    request: Request,
    options: RequestOptions,
    { isStream, protection }: { readonly isStream: boolean; readonly protection?: ProtectedCall | undefined },
  ): Promise<Success> {
    const retries = new RetryPolicy(request, options.timeoutMs ?? this.#options.timeoutMs);
    const ticket = options.priority === 'urgent' ? undefined : ticketFor(call, request, options);
    for (;;) {
      call.throwIfCancelled();
      const queuedAt = performance.now();
      if (ticket && !this.#limiter.tryAcquire(ticket)) {
        await call.wait<undefined>((resolve) => this.#limiter.enqueue(ticket, () => resolve(undefined)));
      }
      const waitedMs = performance.now() - queuedAt;

      let delayMs: number;
      try {
        // An exec plugin may wait for its user to log in, so the deadline is not set until it has finished.
        const cached = this.#identities.current();
        const identity = 'then' in cached ? await call.race(cached) : cached;
        options.guard?.();
        call.throwIfCancelled();
        try {
          return await this.#sendOnce(call, request, identity, retries, { isStream, waitedMs });
        } catch (error) {
          if (hasStatus(error, 429)) protection?.onThrottled();
          delayMs = retries.delayAfter({
            error,
            isUnansweredOnReusedConnection: call.attempt?.isUnansweredOnReusedConnection ?? false,
            invalidateCredentials: () => this.#identities.invalidate(identity),
          });
        }
      } finally {
        if (ticket) this.#limiter.release(ticket);
      }
      call.earlierAttemptMayHaveLanded = retries.earlierAttemptMayHaveLanded;
      call.closeAttempt();
      if (delayMs > 0) await call.sleep(delayMs);
    }
  }

  async #sendOnce(
    call: Call,
    request: Request,
    identity: Identity,
    retries: RetryPolicy,
    { isStream, waitedMs }: { readonly isStream: boolean; readonly waitedMs: number },
  ): Promise<Success> {
    const { what, method, resource } = request;
    const startedAt = performance.now();
    let status: RequestReport['status'] = 'error';
    let response: IncomingMessage;
    let body: Buffer | undefined;
    call.setDeadline(retries.remainingMs);
    try {
      call.attempt = this.#poolFor(identity).send(request, this.#commonHeadersFor(identity));
      response = await call.race(call.attempt.response);
      const { statusCode = 0 } = response;
      if (!isStream || statusCode >= 300) body = await call.race(readBody(response));
      status = statusCode;
    } catch (error) {
      throw this.#onNetworkError(call, error);
    } finally {
      call.setDeadline(undefined);
      const tookMs = performance.now() - startedAt;
      retries.remainingMs -= tookMs;
      const report = { method, resource, status, seconds: tookMs / 1000, waitedSeconds: waitedMs / 1000 };
      this.#options.onRequest?.(report);
    }

    for (const warning of warningsIn(response.headers.warning)) this.#options.onWarning?.(warning);
    const text = body ? await decodeBody(what, response, body) : '';
    if (status >= 300) throw responseError(what, response, text);
    return { response, text };
  }

  #onNetworkError(call: Call, error: unknown): TransportError {
    const failure = call.toTransportError(error);
    if (call.attempt?.isSent && failure.code !== 'ABORT_ERR') this.#dropConnections();
    return failure;
  }

  #poolFor(identity: Identity): ConnectionPool {
    if (this.#pool?.accepts(identity)) return this.#pool;
    this.#dropConnections();
    return (this.#pool = new ConnectionPool(this.#credentials, identity));
  }

  #commonHeadersFor(identity: Identity): OutgoingHttpHeaders {
    let headers = this.#commonHeaders.get(identity);
    if (!headers) {
      const all = { accept: 'application/json', 'user-agent': this.#options.userAgent, ...identity.headers };
      headers = Object.fromEntries(
        Object.entries(all).map(([name, value]) => [
          name,
          Array.isArray(value) ? value.map(utf8) : utf8(value),
        ]),
      );
      this.#commonHeaders.set(identity, headers);
    }
    return headers;
  }
}

function ticketFor(call: Call, { method, resource, path }: Request, options: RequestOptions): Ticket {
  const namespace = /\/namespaces\/([^/?]+)\//.exec(path)?.[1] ?? '';
  return {
    group: `${method} ${resource} ${namespace}`,
    lane: options.lane ?? '',
    isBackground: options.priority === 'background',
    cancel: (why) => call.cancel('ABORT_ERR', why),
  };
}

/**
 * An https:// proxy carries TLS inside TLS. If such a connection closes while it is paused, Deno drops the data that
 * has not been read, so it is never paused. An error reaches the reader through the returned stream.
 */
function withoutBackpressure(response: Readable): Readable {
  return pipeline(response, new PassThrough({ highWaterMark: Number.MAX_SAFE_INTEGER }), () => undefined);
}

/** Node writes each character of a header as one byte, and the API server reads a user's name as UTF-8. */
function utf8(value: string): string {
  return Buffer.from(value).toString('latin1');
}
