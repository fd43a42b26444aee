import { setImmediate } from 'node:timers/promises';
import type { Clock } from './clock.ts';

interface Timer {
  readonly dueAt: number;
  readonly callback: () => void;
}

/** A clock that moves only when it is told to, for tests and simulations. */
export class ManualClock implements Clock {
  readonly #epoch: number;
  /** By due time, and by age among equals. */
  readonly #timers: Timer[] = [];
  #elapsed = 0;

  constructor(now = Date.UTC(2025, 0, 1)) {
    this.#epoch = now;
  }

  /** Timers that have neither fired nor been cancelled. */
  get pending(): number {
    return this.#timers.length;
  }

  now(): number {
    return this.#epoch + this.#elapsed;
  }

  elapsed(): number {
    return this.#elapsed;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = { dueAt: this.#elapsed + Math.max(ms, 0), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ dueAt }) => dueAt <= timer.dueAt) + 1, 0, timer);
    return () => {
      const index = this.#timers.indexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  /** Fires every timer due within `ms`, in order. Promise chains settle before the first and after each. */
  async advance(ms: number): Promise<void> {
    const end = this.#elapsed + checked(ms);
    await setImmediate();
    for (let next = this.#timers[0]; next && next.dueAt <= end; next = this.#timers[0]) {
      this.#timers.shift();
      this.#elapsed = Math.max(this.#elapsed, next.dueAt);
      next.callback();
      await setImmediate();
    }
    this.#elapsed = Math.max(this.#elapsed, end);
  }

  /** Lets time pass with no timer firing, as in a frozen process. The next `advance` fires the overdue ones. */
  jump(ms: number): void {
    this.#elapsed += checked(ms);
  }
}

function checked(ms: number): number {
  if (!Number.isFinite(ms) || ms < 0) throw new RangeError(`a clock cannot move by ${ms} ms`);
  return ms;
}
