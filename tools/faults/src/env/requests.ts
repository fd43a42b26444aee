import { type Clock, sleep } from '@muster/controller-runtime';
import { ApiError, hasStatus, TransportError } from '@muster/kube-client';

const RETRY_MS = 500;

/** A 400 means that this tool sent a malformed request, which must not be mistaken for an injected fault. */
const isRequestFailure = (error: unknown): boolean =>
  (error instanceof ApiError || error instanceof TransportError) && !hasStatus(error, 400);

/** For a request that need not succeed: it may be refused, or meet an API server that is down. */
export async function ignoreFailure(request: Promise<unknown>): Promise<void> {
  try {
    await request;
  } catch (error) {
    if (!isRequestFailure(error)) throw error;
  }
}

/** Repeats a request until the API server answers. Resolves to `undefined` if the answer is 404 or 409. */
export async function retryUntilAnswered<T>(clock: Clock, request: () => Promise<T>): Promise<T | undefined> {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (hasStatus(error, 404, 409)) return undefined;
      if (!isRequestFailure(error) || hasStatus(error, 422)) throw error;
      await sleep(clock, RETRY_MS);
    }
  }
}
