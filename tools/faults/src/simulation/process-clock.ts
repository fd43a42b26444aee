import type { Clock } from '@muster/controller-runtime';

/** Time as one process feels it. Everything that the process does begins with one of its timers. */
export class ProcessClock implements Clock {
  readonly #world: Clock;
  #thawsAt = 0;
  #isDead = false;

  constructor(world: Clock) {
    this.#world = world;
  }

  get isDead(): boolean {
    return this.#isDead;
  }

  get isFrozen(): boolean {
    return this.#thawsAt > this.elapsed();
  }

  now(): number {
    return Math.floor(this.#world.now());
  }

  elapsed(): number {
    return this.#world.elapsed();
  }

  after(ms: number, callback: () => void): () => void {
    const fire = (): void => {
      if (this.#isDead) return;
      if (this.isFrozen) cancel = this.#world.after(this.#thawsAt - this.elapsed(), fire);
      else callback();
    };
    let cancel = this.#world.after(ms, fire);
    return () => cancel();
  }

  freeze(ms: number): void {
    this.#thawsAt = Math.max(this.#thawsAt, this.elapsed() + ms);
  }

  kill(): void {
    this.#isDead = true;
  }
}
