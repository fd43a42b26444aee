/** The applications on one server, and the two numbers that it publishes about them. */
export class Applications {
  /** When each was last heard from. A running one needs no heartbeats here, so it never expires. */
  readonly #lastHeard = new Map<string, number>();
  readonly #expiry: number;
  readonly #onChange: (ids: readonly string[]) => void;
  /** `total_app_num`, which rises at once. */
  total = 0;
  /** `app_num_with_node`, which moves only in `sweep`. */
  gauge = 0;

  constructor(expiry: number, onChange: (ids: readonly string[]) => void) {
    this.#expiry = expiry;
    this.#onChange = onChange;
  }

  get ids(): string[] {
    return [...this.#lastHeard.keys()];
  }

  start(id: string): void {
    const known = this.#lastHeard.has(id);
    this.#lastHeard.set(id, Infinity);
    if (known) return;
    this.total++;
    this.#onChange(this.ids);
  }

  /** Whether it was still here. */
  end(id: string): boolean {
    const held = this.#lastHeard.delete(id);
    if (held) this.#onChange(this.ids);
    return held;
  }

  /** Its driver has died without a word, so its data stays until it expires. */
  abandon(id: string, now: number): void {
    if (this.#lastHeard.has(id)) this.#lastHeard.set(id, now);
  }

  sweep(now: number): void {
    // Uniffle purges in the background, so the sweep that finds an expired application still counts it.
    this.gauge = this.#lastHeard.size;
    for (const [id, heard] of this.#lastHeard) if (now - heard > this.#expiry) this.end(id);
  }
}
