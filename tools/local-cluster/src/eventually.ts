import { setTimeout as sleep } from 'node:timers/promises';

/** Tries `check` until it stops throwing. The limit only has to catch a hang, on a machine that may be very busy. */
export async function eventually<T>(check: () => T | Promise<T>, limitMs = 120_000): Promise<T> {
  const deadline = Date.now() + limitMs;
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 400)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}
