import type { Dial } from './dial.ts';
import { Exchange } from './exchange.ts';
import { Link, type LinkEvents } from './link.ts';

/** Twice this is under the API server's 90 s and the usual load balancer's 60 s, so that we are the side that hangs up. */
const SWEEP_MS = 25_000;

/** The kept-alive connections of one identity. It opens another whenever all are busy. */
export class Pool implements LinkEvents {
  readonly #dial: Dial;
  /** The last to be freed is the first to be used, so that the surplus of a burst goes idle. */
  readonly #idle: Link[] = [];
  /** How many, from the start of that list, have not been used since the last sweep. */
  #unused = 0;
  #sweeper: ReturnType<typeof setInterval> | undefined;
  #isRetired = false;

  constructor(dial: Dial) {
    this.#dial = dial;
  }

  send(request: string): Exchange {
    const exchange = new Exchange();
    const link = this.#idle.pop() ?? new Link(this.#dial, this);
    this.#unused = Math.min(this.#unused, this.#idle.length);
    link.send(request, exchange);
    return exchange;
  }

  /** Ends the idle connections now, and each busy one when its request is done. */
  retire(): void {
    this.#isRetired = true;
    clearInterval(this.#sweeper);
    for (const link of this.#idle.splice(0)) link.destroy();
  }

  free(link: Link): void {
    if (this.#isRetired) return link.destroy();
    this.#idle.push(link);
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  closed(link: Link): void {
    const at = this.#idle.indexOf(link);
    if (at < 0) return;
    this.#idle.splice(at, 1);
    if (at < this.#unused) this.#unused -= 1;
  }

  #sweep(): void {
    for (const link of this.#idle.splice(0, this.#unused)) link.destroy();
    this.#unused = this.#idle.length;
  }
}
