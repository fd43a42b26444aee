import type { Clock } from '@muster/controller-runtime';

/** How long a result is reused, counted from the end of its read. */
export interface Lifetime {
  /** Even if what it was made from has changed. */
  readonly minMs: number;
  /** Even if that has not changed. */
  readonly maxMs: number;
}

interface Read<T> {
  readonly result: Promise<T>;
  source: unknown;
  /** Infinite while the read is under way. */
  endedAt: number;
}

/** Lets any number of tabs share one read of each thing, so that the load on the API server does not grow with them. */
export class SharedReads<T> {
  readonly #clock: Clock;
  readonly #lifetime: Lifetime;
  readonly #reads = new Map<string, Read<T>>();

  constructor(clock: Clock, lifetime: Lifetime) {
    this.#clock = clock;
    this.#lifetime = lifetime;
  }

  /** `source` is compared by identity, to tell whether a new read could give something else. A failure is shared too. */
  get(key: string, source: unknown, read: () => Promise<T>): Promise<T> {
    const { minMs, maxMs } = this.#lifetime;
    const ageOf = ({ endedAt }: Read<T>): number => this.#clock.elapsed() - endedAt;
    for (const [each, old] of this.#reads) if (ageOf(old) >= maxMs) this.#reads.delete(each);
    const last = this.#reads.get(key);
    if (last && (last.source === source || ageOf(last) < minMs)) return last.result;

    const next: Read<T> = {
      source,
      endedAt: Infinity,
      result: read().finally(() => (next.endedAt = this.#clock.elapsed())),
    };
    // No source equals this one, so the next call after `minMs` tries again.
    next.result.catch(() => (next.source = Symbol('failed')));
    this.#reads.set(key, next);
    return next.result;
  }
}
