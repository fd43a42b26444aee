import { ApiError, hasStatus, mayHaveLanded, TransportError } from '../errors.ts';

const MAX_RETRY_AFTER_RETRIES = 5;

export interface FailedAttempt {
  readonly error: unknown;
  /** Whether it was sent over a kept-alive connection and got no response. */
  readonly isUnansweredOnReusedConnection: boolean;
  /** Discards the credentials that it used. Returns whether another attempt could get different ones. */
  invalidateCredentials(): boolean;
}

/** Decides, for one call, which failed attempts are safe and useful to repeat. */
export class RetryPolicy {
  /** What is left of the call's timeout. Attempts and the delays between them use it up. */
  remainingMs: number;
  readonly #isWrite: boolean;
  readonly #isIdempotent: boolean;
  #retryAfterRetries = 0;
  #hasRenewedCredentials = false;
  #hasReconnected = false;
  /** The error of a retried attempt that may have taken effect. */
  #uncertainError: unknown;

  constructor(request: { readonly method: string; readonly idempotent: boolean }, timeoutMs: number) {
    this.#isWrite = request.method !== 'GET';
    this.#isIdempotent = request.idempotent;
    this.remainingMs = timeoutMs;
  }

  get earlierAttemptMayHaveLanded(): boolean {
    return this.#uncertainError !== undefined;
  }

  /** Returns how long to wait before the next attempt. If there is to be none, throws the call's error. */
  delayAfter(failed: FailedAttempt): number {
    const { error } = failed;
    const delayMs = this.#delayOrUndefined(failed);
    if (delayMs === undefined) {
      // If an earlier attempt of a write did take effect, this one conflicts with it, fails a JSON patch's test, finds
      // the quota used up, or is merely throttled. Reporting that would tell the caller that nothing was written.
      throw this.#isWrite && hasStatus(error, 403, 409, 422, 429) ? (this.#uncertainError ?? error) : error;
    }
    if (mayHaveLanded(error)) this.#uncertainError = error;
    this.remainingMs -= delayMs;
    return delayMs;
  }

  #delayOrUndefined(failed: FailedAttempt): number | undefined {
    const { error } = failed;
    if (error instanceof TransportError) {
      // The other side closed an idle connection just as we used it, so a new connection is likely to work.
      const wasClosed = failed.isUnansweredOnReusedConnection && /^(ECONNRESET|EPIPE)$/.test(error.code);
      if (!wasClosed || !this.#isIdempotent || this.#hasReconnected) return undefined;
      this.#hasReconnected = true;
      return 0;
    }
    if (!(error instanceof ApiError)) return undefined;
    if (error.status === 401 && !this.#hasRenewedCredentials) {
      this.#hasRenewedCredentials = true;
      return failed.invalidateCredentials() ? 0 : undefined;
    }
    return this.#retryAfterDelay(error);
  }

  /**
   * kubectl obeys `Retry-After` on a 429 and on every 5xx. A 429 or a 503 asks for the request again, but the other
   * 5xx are timeouts of a request that may still be running, so those are retried only if a repeat is harmless.
   */
  #retryAfterDelay({ status, retryAfterMs }: ApiError): number | undefined {
    const isRetriable = status === 429 || status === 503 || (status >= 500 && this.#isIdempotent);
    if (!isRetriable || retryAfterMs === undefined) return undefined;
    // Jittered, so that requests which were refused together do not come back together.
    const delayMs = retryAfterMs * (1 + Math.random() / 4);
    const isAllowed = this.#retryAfterRetries++ < MAX_RETRY_AFTER_RETRIES && delayMs < this.remainingMs;
    return isAllowed ? delayMs : undefined;
  }
}
