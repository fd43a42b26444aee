import type { Clock } from '@muster/controller-runtime';

/**
 * One process's clock. Everything that a process does starts from a timer, so holding the timers back freezes or kills
 * it.
 */
export class ProcessClock implements Clock {
  readonly #base: Clock;
  #resumesAt = 0;
  #isDead = false;

  constructor(base: Clock) {
    this.#base = base;
  }

  get isDead(): boolean {
    return this.#isDead;
  }

  get isFrozen(): boolean {
    return this.#resumesAt > this.elapsed();
  }

  now(): number {
    return Math.floor(this.#base.now());
  }

  elapsed(): number {
    return this.#base.elapsed();
  }

  after(ms: number, callback: () => void): () => void {
    const fire = (): void => {
      if (this.#isDead) return;
      if (this.isFrozen) cancel = this.#base.after(this.#resumesAt - this.elapsed(), fire);
      else callback();
    };
    let cancel = this.#base.after(ms, fire);
    return () => cancel();
  }

  freeze(ms: number): void {
    this.#resumesAt = Math.max(this.#resumesAt, this.elapsed() + ms);
  }

  kill(): void {
    this.#isDead = true;
  }
}
