import type { Identity } from './types.ts';

/** How often credentials with no expiry are read again. The kubelet replaces a token well before it expires. */
const REREAD_MS = 60_000;
const RENEW_EARLY_MS = 30_000;
/** Keeps a failing exec plugin, or a token that is always rejected, from being loaded again for every request. */
const MIN_RELOAD_INTERVAL_MS = 5_000;

/** Keeps the current identity until it is due for renewal. Concurrent requests share one renewal. */
export class IdentityCache {
  readonly #load: () => Promise<Identity>;
  readonly #now: () => number;
  #cached: Identity | undefined;
  #loading: Promise<Identity> | undefined;
  #loadError: unknown;
  #renewAt = -Infinity;
  #invalidatedAt = -Infinity;

  constructor(load: () => Promise<Identity>, now: () => number = Date.now) {
    this.#load = load;
    this.#now = now;
  }

  current(): Identity | Promise<Identity> {
    const now = this.#now();
    if (now < this.#renewAt) return this.#cached ?? Promise.reject(this.#loadError);
    if (!this.#loading) {
      this.#loading = this.#renew().finally(() => (this.#loading = undefined));
      this.#loading.catch(() => undefined);
    }
    // While the old credential has not expired, requests use it and do not wait for a slow plugin.
    return this.#cached && now < (this.#cached.expiresAt ?? now) ? this.#cached : this.#loading;
  }

  /** Call this when the API server rejects `identity` with 401. Returns whether `current` may now give another. */
  invalidate(identity: Identity): boolean {
    if (identity !== this.#cached) return true;
    if (this.#now() < this.#invalidatedAt + MIN_RELOAD_INTERVAL_MS) return false;
    this.#invalidatedAt = this.#now();
    this.#cached = undefined;
    this.#renewAt = -Infinity;
    return true;
  }

  async #renew(): Promise<Identity> {
    try {
      const identity = await this.#load();
      this.#renewAt = this.#now() + this.#cacheTimeMs(identity);
      return (this.#cached = identity);
    } catch (error) {
      this.#loadError = error;
      this.#renewAt = this.#now() + MIN_RELOAD_INTERVAL_MS;
      // A file may be unreadable for a moment while it is replaced, so an identity that has not expired is kept.
      if (this.#cached && this.#now() < (this.#cached.expiresAt ?? Infinity)) return this.#cached;
      this.#cached = undefined;
      throw error;
    }
  }

  #cacheTimeMs({ expiresAt }: Identity): number {
    if (expiresAt === undefined) return REREAD_MS;
    const validMs = expiresAt - this.#now();
    return Math.max(validMs - RENEW_EARLY_MS, validMs / 2, MIN_RELOAD_INTERVAL_MS);
  }
}
