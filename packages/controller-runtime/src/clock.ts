import { setMaxListeners } from 'node:events';

/** Time as the runtime sees it. Tests and simulations bring their own. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Milliseconds on a scale that never jumps back, for measuring how long something took. */
  elapsed(): number;
  /** Calls back once after `ms`, however long that is. Returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void;
}

// setTimeout fires at once for anything longer, which is under 25 days.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(ms, callback) {
    let timer: ReturnType<typeof setTimeout>;
    const arm = (left: number): void => {
      const step = Math.min(left, MAX_TIMEOUT_MS);
      timer = setTimeout(() => (left > step ? arm(left - step) : callback()), step);
    };
    arm(ms);
    return () => clearTimeout(timer);
  },
};

/** RFC 3339 in whole seconds, as Kubernetes stores times. */
export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

/** The first of these times that is known, as for a plan's `requeueAt`. */
export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time): time is number => time !== undefined && !Number.isNaN(time));
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** Resolves after `ms`, or as soon as the signal aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(ms, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** Runs `work` with a signal that aborts after `ms`, or when `outer` does. */
export async function withTimeout<T>(
  clock: Clock,
  ms: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const timeout = new AbortController();
  // The work may send many requests at once, each with a listener on this signal, and Node warns above ten.
  setMaxListeners(0, timeout.signal);
  const abort = (): void => timeout.abort();
  const cancel = clock.after(ms, abort);
  if (outer?.aborted) abort();
  outer?.addEventListener('abort', abort);
  try {
    return await work(timeout.signal);
  } finally {
    cancel();
    outer?.removeEventListener('abort', abort);
  }
}
