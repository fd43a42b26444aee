import { TransportError } from '../errors.ts';
import { onAbort } from './abort.ts';
import type { Attempt } from './attempt.ts';

/** `setTimeout` fires at once for a longer delay than this. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The codes with which Node and Deno reject a certificate that no trusted CA has signed. */
const UNKNOWN_CA = /^(UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|(DEPTH_ZERO_)?SELF_SIGNED_CERT)/;
/** kubectl falls back on the system's trust store, but Node and Deno use their own list of public CAs. */
const UNKNOWN_CA_ADVICE =
  "; set the cluster's certificate-authority in the kubeconfig or, if it has none because the CA is in the " +
  "system's trust store, set NODE_EXTRA_CA_CERTS to the CA's file";

/**
 * One call of the client, across all of its attempts. Its deadline, its signal and closing the client each cancel
 * it, whatever it is waiting for.
 */
export class Call {
  /** Whether an earlier attempt of this call may have taken effect. */
  earlierAttemptMayHaveLanded = false;
  /** The attempt in progress. */
  attempt: Attempt | undefined;
  readonly #what: string;
  readonly #server: string;
  readonly #onTimeout: () => void;
  readonly #removeAbortListener: () => void;
  #cancellation: TransportError | undefined;
  #interruptWait: ((error: TransportError) => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `onTimeout` is called if an attempt runs out of time, by the call's deadline or by an `AbortSignal.timeout`. */
  constructor(what: string, server: string, signal: AbortSignal | undefined, onTimeout: () => void) {
    this.#what = what;
    this.#server = server;
    this.#onTimeout = onTimeout;
    const abort = (): void => {
      if (this.attempt && (signal?.reason as Error | undefined)?.name === 'TimeoutError') onTimeout();
      this.cancel('ABORT_ERR', 'aborted');
    };
    this.#removeAbortListener = onAbort(signal, abort);
    if (signal?.aborted) abort();
  }

  get #sent(): boolean {
    return this.earlierAttemptMayHaveLanded || (this.attempt?.isSent ?? false);
  }

  cancel(code: string, why: string): void {
    this.#cancellation ??= new TransportError(code, this.#sent, `${this.#what}: ${why}`);
    this.#interruptWait?.(this.#cancellation);
    this.attempt?.close();
  }

  throwIfCancelled(): void {
    if (this.#cancellation) throw this.#cancellation;
  }

  /** Replaces the deadline with one that is `ms` from now, or removes it. */
  setDeadline(ms: number | undefined): void {
    clearTimeout(this.#timer);
    if (ms === undefined) return;
    const expire = (): void => {
      this.#onTimeout();
      this.cancel('ETIMEDOUT', `timed out after ${Math.round(ms) / 1000} s waiting for ${this.#server}`);
    };
    this.#timer = setTimeout(expire, Math.min(ms, MAX_TIMER_MS));
  }

  /** Like `new Promise(start)`, but cancelling the call rejects it, after running the clean-up that `start` returns. */
  wait<T>(
    start: (resolve: (value: T) => void, reject: (error: unknown) => void) => (() => void) | undefined,
  ): Promise<T> {
    return new Promise((resolve, reject) => {
      const cleanUp = start(resolve, reject);
      this.#interruptWait = (error) => {
        cleanUp?.();
        reject(error);
      };
      if (this.#cancellation) this.#interruptWait(this.#cancellation);
    });
  }

  /** Waits for `promise`, unless the call is cancelled first. */
  race<T>(promise: Promise<T>): Promise<T> {
    return this.wait((resolve, reject) => void promise.then(resolve, reject));
  }

  sleep(ms: number): Promise<undefined> {
    return this.wait((resolve) => {
      const timer = setTimeout(resolve, ms, undefined);
      return () => clearTimeout(timer);
    });
  }

  /** Wraps an error from Node. Cancelling destroys the socket, so after that the cancellation is the real cause. */
  toTransportError(error: unknown): TransportError {
    if (this.#cancellation) return this.#cancellation;
    const { code = 'EIO', message } = error as NodeJS.ErrnoException;
    const problem = this.#sent ? 'lost the connection to' : 'cannot reach';
    const detail = (message?.includes(code) ? message : `${code} ${message ?? ''}`).replace(/\s+/g, ' ');
    const advice = UNKNOWN_CA.test(code) ? UNKNOWN_CA_ADVICE : '';
    const line = `${this.#what}: ${problem} ${this.#server} (${detail.trim()})${advice}`;
    return new TransportError(code, this.#sent, line, { cause: error });
  }

  closeAttempt(): void {
    this.attempt?.close();
    this.attempt = undefined;
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#removeAbortListener();
    this.closeAttempt();
  }
}
