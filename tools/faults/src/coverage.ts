/** Counts the faults and situations that a run has covered. */
export class Coverage {
  readonly #counts = new Map<string, number>();

  readonly add = (what: string): void => void this.#counts.set(what, (this.#counts.get(what) ?? 0) + 1);

  toString(): string {
    return [...this.#counts]
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([what, count]) => `${String(count).padStart(9)}  ${what}`)
      .join('\n');
  }
}
