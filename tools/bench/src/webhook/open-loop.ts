import { setTimeout as sleep } from 'node:timers/promises';

export interface Pace {
  readonly perSecond: number;
  readonly count: number;
  readonly signal: AbortSignal;
}

/**
 * Starts `send` on a schedule, whether or not earlier ones have been answered, and resolves to the milliseconds
 * that each took. They count from the real start: the timer's lateness would be the same for every contender,
 * and pull each ratio towards 1.
 */
export async function openLoop(
  send: () => Promise<void>,
  { perSecond, count, signal }: Pace,
): Promise<number[]> {
  const failed = new AbortController();
  const calls: Promise<number>[] = [];
  const start = performance.now();
  for (let index = 0; index < count && !failed.signal.aborted; index++) {
    const earlyMs = start + (index * 1000) / perSecond - performance.now();
    if (earlyMs > 0) await sleep(earlyMs);
    signal.throwIfAborted();
    const sentAt = performance.now();
    const call = send().then(() => performance.now() - sentAt);
    call.catch(() => failed.abort());
    calls.push(call);
  }
  return Promise.all(calls);
}
