/** The applications on one server, and the two numbers that it publishes about them. */
export class Applications {
  /** The time of each one's last heartbeat. A running application sends none here: its time is Infinity. */
  readonly #lastHeartbeat = new Map<string, number>();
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
    return [...this.#lastHeartbeat.keys()];
  }

  start(id: string): void {
    const known = this.#lastHeartbeat.has(id);
    this.#lastHeartbeat.set(id, Infinity);
    if (known) return;
    this.total++;
    this.#onChange(this.ids);
  }

  /** Whether it was still here. */
  end(id: string): boolean {
    const held = this.#lastHeartbeat.delete(id);
    if (held) this.#onChange(this.ids);
    return held;
  }

  /** Its driver has died without unregistering, so its data stays until it expires. */
  abandon(id: string, now: number): void {
    if (this.#lastHeartbeat.has(id)) this.#lastHeartbeat.set(id, now);
  }

  sweep(now: number): void {
    // Uniffle purges in the background, so the sweep that finds an expired application still counts it.
    this.gauge = this.#lastHeartbeat.size;
    for (const [id, lastHeartbeat] of this.#lastHeartbeat)
      if (now - lastHeartbeat > this.#expiry) this.end(id);
  }
}
