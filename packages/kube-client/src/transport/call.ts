import type { ClientRequest, IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { TransportError } from '../errors.ts';
import { onAbort } from './abort.ts';
import { garbled } from './answer.ts';

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;
const unzip = promisify(gunzip);

/** The life of one request over all its tries. A deadline, an abort or a close ends whatever it is waiting for. */
export class Call {
  /** Whether a try that got no answer may have reached the server. */
  sent = false;
  readonly #what: string;
  readonly #server: string;
  readonly #forgetSignal: () => void;
  #failure: TransportError | undefined;
  #interrupt: ((error: TransportError) => void) | undefined;
  #request: ClientRequest | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(what: string, server: string, signal: AbortSignal | undefined) {
    this.#what = what;
    this.#server = server;
    const abort = (): void => this.stop('ABORT_ERR', 'aborted');
    this.#forgetSignal = onAbort(signal, abort);
    if (signal?.aborted) abort();
  }

  stop(code: string, why: string): void {
    this.#failure ??= new TransportError(code, this.sent, `${this.#what}: ${why}`);
    // Handing Node the signal instead can throw an uncaught exception on a kept-alive socket.
    this.#request?.destroy();
    this.#interrupt?.(this.#failure);
  }

  throwIfStopped(): void {
    if (this.#failure) throw this.#failure;
  }

  /** Replaces the deadline, or lifts it. */
  limit(ms: number | undefined): void {
    clearTimeout(this.#timer);
    if (ms === undefined) return;
    this.#timer = setTimeout(
      () => this.stop('ETIMEDOUT', `timed out after ${Math.round(ms) / 1000} s waiting for ${this.#server}`),
      Math.min(ms, LONGEST_TIMEOUT_MS),
    );
  }

  /** A promise that also rejects when the call is stopped, after calling the clean-up that `start` returns. */
  wait<T>(
    start: (resolve: (value: T) => void, reject: (error: unknown) => void) => (() => void) | undefined,
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      this.throwIfStopped();
      const cancel = start(resolve, reject);
      this.#interrupt = (error) => {
        cancel?.();
        reject(error);
      };
    });
  }

  race<T>(promise: Promise<T>): Promise<T> {
    return this.wait((resolve, reject) => void promise.then(resolve, reject));
  }

  pause(ms: number): Promise<undefined> {
    return this.wait((resolve) => {
      const timer = setTimeout(resolve, ms, undefined);
      return () => clearTimeout(timer);
    });
  }

  /** Sends the request and resolves when the answer's headers are in. */
  send(request: ClientRequest, body: string | undefined, secure: boolean): Promise<IncomingMessage> {
    this.#request = request;
    const connected = (): void => void (this.sent = true);
    if (request.reusedSocket) connected();
    else {
      request.once('socket', (socket) => {
        if (secure) socket.once('secureConnect', connected);
        else if (socket.connecting) socket.once('connect', connected);
        else connected();
      });
    }
    return this.wait((resolve, reject) => {
      request.on('response', resolve).on('error', reject).end(body);
      return undefined;
    });
  }

  async readText(response: IncomingMessage): Promise<string> {
    let body: Buffer;
    try {
      body = await this.#read(response);
    } catch (error) {
      throw this.explain(error);
    }
    try {
      return (response.headers['content-encoding'] === 'gzip' ? await unzip(body) : body).toString();
    } catch {
      throw garbled(this.#what, 'cannot be decoded');
    }
  }

  #read(response: IncomingMessage): Promise<Buffer> {
    return this.wait((resolve, reject) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
      response.on('end', () => {
        // The socket is back in the pool, and no longer ours to destroy.
        this.#request = undefined;
        resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
      });
      if (response.destroyed) reject(Object.assign(new Error('aborted'), { code: 'ECONNRESET' }));
      return undefined;
    });
  }

  /** Puts a socket's error in our words, unless it is only the echo of our own stop. */
  explain(error: unknown): TransportError {
    if (this.#failure) return this.#failure;
    const { code = 'EIO', message } = error as NodeJS.ErrnoException;
    const problem = this.sent ? 'lost the connection to' : 'cannot reach';
    const detail = message?.includes(code) ? message : `${code} ${message ?? ''}`;
    const line = `${this.#what}: ${problem} ${this.#server} (${detail.replace(/\s+/g, ' ').trim()})`;
    return new TransportError(code, this.sent, line, { cause: error });
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#forgetSignal();
    this.#request?.destroy();
  }
}
