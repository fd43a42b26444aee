import { setMaxListeners } from 'node:events';
import http, { type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { hostOf } from '../credentials/proxy.ts';
import type { Credentials, Identity } from '../credentials/types.ts';
import { createAgent } from './agent.ts';
import { Attempt } from './attempt.ts';
import { tlsOptions } from './tls-options.ts';

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly body?: string;
}

/**
 * The API server closes an idle connection after 90 s, and most load balancers after 60 s. Closing ours sooner means
 * that a request is not sent just as the other side closes.
 */
const IDLE_TIMEOUT_MS = 50_000;

/** Node allows 16 KiB, which the `Warning` headers about one object's unknown fields can exceed. */
const MAX_HEADER_BYTES = 256 * 1024;

/** An agent and its connections, which all use the CA and the client certificate of one identity. */
export class ConnectionPool {
  readonly #identity: Identity;
  readonly #agent: http.Agent;
  readonly #request: typeof http.request;
  readonly #options: https.RequestOptions;
  readonly #pathPrefix: string;
  readonly #destroyed = new AbortController();
  #attempts = 0;
  #isDraining = false;

  constructor(credentials: Credentials, identity: Identity) {
    const server = new URL(credentials.server);
    const isSecure = server.protocol === 'https:';
    // Each connection to a proxy listens to this signal, and Node warns of a leak at more than ten listeners.
    setMaxListeners(0, this.#destroyed.signal);
    this.#identity = identity;
    this.#agent = createAgent(server, credentials.proxy, this.#destroyed.signal);
    this.#agent.keepSocketAlive = (socket: Socket) => this.#keepIdle(socket);
    this.#request = isSecure ? https.request : http.request;
    this.#pathPrefix = server.pathname.replace(/\/$/, '');
    this.#options = {
      agent: this.#agent,
      protocol: server.protocol,
      host: hostOf(server),
      port: server.port || (isSecure ? 443 : 80),
      maxHeaderSize: MAX_HEADER_BYTES,
      ...(isSecure && tlsOptions(credentials, identity)),
    };
  }

  /** A new token can be sent over the same connections, but a new certificate or CA needs new ones. */
  accepts({ ca, cert }: Identity): boolean {
    return !this.#isDraining && ca === this.#identity.ca && cert === this.#identity.cert;
  }

  /** The caller must close the attempt. */
  send({ method, path, headers, body }: HttpRequest, commonHeaders: OutgoingHttpHeaders): Attempt {
    const bytes = body === undefined ? undefined : Buffer.from(body);
    const request = this.#request({
      ...this.#options,
      method,
      path: this.#pathPrefix + path,
      headers: { ...commonHeaders, ...headers, ...(bytes && { 'content-length': bytes.length }) },
    });
    this.#attempts++;
    const attempt = new Attempt(request, () => {
      this.#attempts--;
      this.#destroyIfDrained();
    });
    // Headers that are not ASCII arrive intact under both Node and Deno only if they and the body form a single
    // Latin-1 write. `end(body)` makes two writes, and Deno encodes a batch of writes as UTF-8.
    if (bytes) request.write(bytes.toString('latin1'), 'latin1', () => request.end());
    else request.end();
    return attempt;
  }

  /** Closes the idle connections now, and each busy one when its request ends. */
  drain(): void {
    this.#isDraining = true;
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
    this.#destroyIfDrained();
  }

  /** The agent asks this after each request. It closes the connection on `false`, or when the timeout passes. */
  #keepIdle(socket: Socket): boolean {
    socket.setTimeout(IDLE_TIMEOUT_MS).unref();
    return !this.#isDraining;
  }

  #destroyIfDrained(): void {
    if (!this.#isDraining || this.#attempts > 0) return;
    this.#agent.destroy();
    this.#destroyed.abort();
  }
}
