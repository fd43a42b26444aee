import { TransportError } from '../errors.ts';
import { onAbort } from './abort.ts';
import type { Exchange } from './exchange.ts';

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** The life of one request over all its tries. A deadline, an abort or a close ends whatever it is waiting for. */
export class Call {
  /** Whether an earlier try that got no answer may have reached the server. */
  wasLost = false;
  /** The try under way. */
  exchange: Exchange | undefined;
  readonly #what: string;
  readonly #server: string;
  readonly #forgetSignal: () => void;
  #failure: TransportError | undefined;
  #interrupt: ((error: TransportError) => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(what: string, server: string, signal: AbortSignal | undefined) {
    this.#what = what;
    this.#server = server;
    const abort = (): void => this.stop('ABORT_ERR', 'aborted');
    this.#forgetSignal = onAbort(signal, abort);
    if (signal?.aborted) abort();
  }

  get #sent(): boolean {
    return this.wasLost || (this.exchange?.isSent ?? false);
  }

  stop(code: string, why: string): void {
    this.#failure ??= new TransportError(code, this.#sent, `${this.#what}: ${why}`);
    this.exchange?.fail(this.#failure);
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

  /** Puts a socket's error in our words, unless it is only the echo of our own stop. */
  explain(error: unknown): TransportError {
    if (this.#failure) return this.#failure;
    const { code = 'EIO', message } = error as NodeJS.ErrnoException;
    const problem = this.#sent ? 'lost the connection to' : 'cannot reach';
    const detail = message?.includes(code) ? message : `${code} ${message ?? ''}`;
    const line = `${this.#what}: ${problem} ${this.#server} (${detail.replace(/\s+/g, ' ').trim()})`;
    return new TransportError(code, this.#sent, line, { cause: error });
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#forgetSignal();
    if (this.exchange?.isEnded === false) this.stop('ABORT_ERR', 'abandoned');
  }
}
