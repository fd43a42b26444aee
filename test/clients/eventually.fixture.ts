import { setTimeout as sleep } from 'node:timers/promises';

// It only has to catch a hang, on a machine that may be very busy.
const PATIENCE_MS = 120_000;

/** Tries `check` until it stops throwing, and otherwise fails with its last error. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 500)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}
