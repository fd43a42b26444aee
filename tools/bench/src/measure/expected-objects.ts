import { BenchError } from '../bench-error.ts';
import type { ExpectedNames } from '../work/jobs.ts';

/** Tracks which of the expected objects have appeared, and throws for any other object or for a deletion. */
export class ExpectedObjects {
  /** Those of the resources that have to be watched. */
  readonly plurals: readonly string[];
  readonly #all: ReadonlySet<string>;
  readonly #missing: Set<string>;
  readonly #areReplacements: boolean;

  /** With `areReplacements`, the names are in use already, and only a new object under one counts. */
  constructor(
    expectedNames: ExpectedNames,
    { areReplacements = false }: { readonly areReplacements?: boolean } = {},
  ) {
    this.#areReplacements = areReplacements;
    this.plurals = Object.keys(expectedNames);
    const keys = Object.entries(expectedNames).flatMap(([plural, names]) =>
      names.map((name) => `${plural}/${name}`),
    );
    this.#all = new Set(keys);
    this.#missing = new Set(keys);
  }

  get missing(): ReadonlySet<string> {
    return this.#missing;
  }

  record(type: string, plural: string, name: string): void {
    const key = `${plural}/${name}`;
    if (!this.#all.has(key)) throw new BenchError(`${key} was created, but is not expected`);
    const isPredecessor = this.#areReplacements && this.#missing.has(key);
    if (type === 'DELETED' && !isPredecessor) throw new BenchError(`${key} was deleted`);
    if (type === 'ADDED') this.#missing.delete(key);
  }
}
