import { createHash } from 'node:crypto';

/** Random choices that depend only on a seed. Each generated case has its own, so that it can be replayed alone. */
export class SeededRandom {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** Both ends included. */
  int(min: number, max: number): number {
    const digest = createHash('sha256').update(`${this.#seed}/${this.#draws++}`).digest();
    return min + (digest.readUInt32BE() % (max - min + 1));
  }

  chance(probability: number): boolean {
    return this.int(0, 9999) < probability * 10_000;
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)] as T;
  }

  /** One of the choices, or else `undefined`, which JSON leaves out. */
  maybe<const T>(probability: number, ...choices: readonly T[]): T | undefined {
    return this.chance(probability) ? this.pick(choices) : undefined;
  }
}
