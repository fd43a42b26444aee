import { BenchError } from '../bench-error.ts';
import type { Wanted } from '../scenarios/scenario.ts';

/** Ticks off wanted objects as they appear, and refuses anything else. */
export class RollCall {
  readonly #wanted: ReadonlySet<string>;
  readonly #missing: Set<string>;

  constructor(wanted: Wanted) {
    const keys = Object.entries(wanted).flatMap(([plural, names]) =>
      names.map((name) => `${plural}/${name}`),
    );
    this.#wanted = new Set(keys);
    this.#missing = new Set(keys);
  }

  get missing(): ReadonlySet<string> {
    return this.#missing;
  }

  see(type: string, plural: string, name: string): void {
    const key = `${plural}/${name}`;
    if (!this.#wanted.has(key)) throw new BenchError(`${key} was made, but is not wanted`);
    if (type === 'DELETED') throw new BenchError(`${key} was deleted`);
    this.#missing.delete(key);
  }
}
