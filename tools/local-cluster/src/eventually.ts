import { setTimeout as sleep } from 'node:timers/promises';

type Check<T> = () => T | Promise<T>;

/** The limit only has to catch a hang, on a machine that may be very busy. */
const DEFAULT_LIMIT_MS = 120_000;
/** A check may itself contain a wait. This margin lets the inner wait fail first, since its message says more. */
const NESTED_WAIT_MARGIN_MS = 1_000;

/**
 * Calls `check` until it stops throwing, and resolves to its result. After `limitMs` it rejects with an error that
 * says what it waited for and what the last call threw. `what` completes "waiting for …"; without it, the error
 * quotes the source of `check`.
 */
export function eventually<T>(what: string, check: Check<T>, limitMs?: number): Promise<T>;
export function eventually<T>(check: Check<T>, limitMs?: number): Promise<T>;
export function eventually<T>(
  ...args: [string, Check<T>, (number | undefined)?] | [Check<T>, (number | undefined)?]
): Promise<T> {
  if (typeof args[0] === 'string') return retry(...(args as [string, Check<T>, number?]));
  const [check, limitMs] = args as [Check<T>, number?];
  return retry(`this check to pass: ${String(check).replaceAll(/\s+/g, ' ')}`, check, limitMs);
}

async function retry<T>(what: string, check: Check<T>, limitMs = DEFAULT_LIMIT_MS): Promise<T> {
  const deadline = Date.now() + limitMs;
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 1.5, 400)) {
    try {
      return await failIfStuck(check, limitMs + NESTED_WAIT_MARGIN_MS);
    } catch (cause) {
      if (Date.now() > deadline)
        throw new Error(
          `Gave up after ${limitMs / 1000} s waiting for ${what}\nLast seen: ${String(cause)}`,
          {
            cause,
          },
        );
    }
    await sleep(pauseMs);
  }
}

/** A check that never settles, such as a request that gets no answer, would otherwise outlast the limit. */
async function failIfStuck<T>(check: Check<T>, limitMs: number): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const stuck = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error('The check neither returned nor threw')), limitMs);
  });
  try {
    return await Promise.race([check(), stuck]);
  } finally {
    clearTimeout(timer);
  }
}
