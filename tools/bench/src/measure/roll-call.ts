import { BenchError } from '../bench-error.ts';
import type { Wanted } from '../work/jobs.ts';

/** Ticks off wanted objects as they appear, and refuses anything else. */
export class RollCall {
  readonly #wanted: ReadonlySet<string>;
  readonly #missing: Set<string>;
  readonly #areReplacements: boolean;

  /** With `areReplacements`, the names are in use already, and only a new object under one counts. */
  constructor(wanted: Wanted, { areReplacements = false }: { readonly areReplacements?: boolean } = {}) {
    this.#areReplacements = areReplacements;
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
    const isPredecessor = this.#areReplacements && this.#missing.has(key);
    if (type === 'DELETED' && !isPredecessor) throw new BenchError(`${key} was deleted`);
    if (type === 'ADDED') this.#missing.delete(key);
  }
}
