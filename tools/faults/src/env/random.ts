import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { mersenne } from 'pure-rand/generator/mersenne';

/** Makes every random choice of a run from one seed, so that the run can be replayed. */
export class Random {
  readonly #generator: ReturnType<typeof mersenne>;

  constructor(seed: number) {
    this.#generator = mersenne(seed);
  }

  readonly fraction = (): number => uniformFloat64(this.#generator);

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** A whole number; both ends are included. */
  between(min: number, max: number): number {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  /** Each order of magnitude is as likely as the next, so that both short and long races occur. */
  duration(minMs: number, maxMs: number): number {
    return Math.round(minMs * (maxMs / minMs) ** this.fraction());
  }

  pick<T>(items: readonly [T, ...T[]]): T;
  pick<T>(items: readonly T[]): T | undefined;
  pick<T>(items: readonly T[]): T | undefined {
    return items[this.between(0, items.length - 1)];
  }

  /** Picks a key, with a probability in proportion to its weight. */
  weighted<Key extends string>(weights: Readonly<Partial<Record<Key, number>>>): Key {
    const entries = Object.entries(weights) as [Key, number][];
    let left = this.fraction() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    const found = entries.find(([, weight]) => (left -= weight) < 0);
    if (!found) throw new RangeError('a choice needs at least one weight above 0');
    return found[0];
  }

  /** The same weights with some made rare, so that the rest occur together more often. */
  skew<Key extends string>(weights: Readonly<Record<Key, number>>): Record<Key, number> {
    const entries = Object.entries<number>(weights).map(([key, weight]) => [
      key,
      this.chance(0.5) ? weight : weight / 50,
    ]);
    return Object.fromEntries(entries) as Record<Key, number>;
  }
}
