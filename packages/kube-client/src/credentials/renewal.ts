import type { Identity } from './public-types.ts';

/** How long a file is trusted. The kubelet replaces a token well before it expires. */
const REREAD_MS = 60_000;
const RENEW_EARLY_MS = 30_000;
/** However things go wrong, the source is asked no more often than this. */
const PAUSE_MS = 5_000;

/** Holds the identity in use, so that a request costs one comparison and many share one renewal. */
export class Renewal {
  readonly #load: () => Promise<Identity>;
  readonly #now: () => number;
  #held: Identity | undefined;
  #loading: Promise<Identity> | undefined;
  #failure: unknown;
  #renewAt = -Infinity;
  #refusedAt = -Infinity;

  constructor(load: () => Promise<Identity>, now: () => number = Date.now) {
    this.#load = load;
    this.#now = now;
  }

  current(): Identity | Promise<Identity> {
    const now = this.#now();
    if (now < this.#renewAt) return this.#held ?? Promise.reject(this.#failure);
    if (!this.#loading) {
      this.#loading = this.#renew().finally(() => (this.#loading = undefined));
      this.#loading.catch(() => undefined);
    }
    // A slow plugin holds nobody up while the old credential is still good.
    return this.#held && now < (this.#held.expiresAt ?? now) ? this.#held : this.#loading;
  }

  /** The server answered 401 to this identity. Returns whether `current` may now give another. */
  refused(identity: Identity): boolean {
    if (identity !== this.#held) return true;
    if (this.#now() < this.#refusedAt + PAUSE_MS) return false;
    this.#refusedAt = this.#now();
    this.#held = undefined;
    this.#renewAt = -Infinity;
    return true;
  }

  async #renew(): Promise<Identity> {
    try {
      const identity = await this.#load();
      const left = identity.expiresAt === undefined ? undefined : identity.expiresAt - this.#now();
      const keepFor = left === undefined ? REREAD_MS : Math.max(left - RENEW_EARLY_MS, left / 2, PAUSE_MS);
      this.#renewAt = this.#now() + keepFor;
      return (this.#held = identity);
    } catch (error) {
      this.#failure = error;
      this.#renewAt = this.#now() + PAUSE_MS;
      // A file may be unreadable for a moment while it is replaced.
      if (this.#held && this.#now() < (this.#held.expiresAt ?? Infinity)) return this.#held;
      this.#held = undefined;
      throw error;
    }
  }
}
