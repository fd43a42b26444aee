export interface RequestLimits {
  readonly maxInFlight: number;
  /** No rate limit when left out. */
  readonly qps?: number | undefined;
  readonly burst?: number | undefined;
}

export interface LimiterClock {
  elapsed(): number;
  after(ms: number, callback: () => void): () => void;
}

type Admit = () => void;

/** Once this many requests have gone ahead of a waiting background request, it goes next, so that it cannot starve. */
export const MAX_BACKGROUND_SKIPS = 50;

const systemClock: LimiterClock = {
  elapsed: () => performance.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};

/**
 * Limits the number of requests in flight and, optionally, their rate. Waiting requests are queued by lane, and the
 * lanes are served round-robin.
 */
export class RequestLimiter {
  readonly #clock: LimiterClock;
  readonly #qps: number | undefined;
  readonly #burst: number;
  /** In the order in which they will be served: a lane that has been served moves to the back. */
  readonly #lanes = new Map<string, Set<Admit>>();
  readonly #background = new Set<Admit>();
  #freeSlots: number;
  #tokens: number;
  #refilledAt: number;
  #backgroundSkips = 0;
  #cancelTimer: (() => void) | undefined;

  constructor({ maxInFlight, qps, burst }: RequestLimits, clock: LimiterClock = systemClock) {
    this.#clock = clock;
    this.#qps = qps;
    this.#freeSlots = maxInFlight;
    this.#tokens = this.#burst = burst ?? Math.ceil(qps ?? 1);
    this.#refilledAt = clock.elapsed();
  }

  /** Takes a slot if one is available now and no other request is waiting for it. */
  tryAcquire(): boolean {
    return !this.#hasWaiters() && this.#take();
  }

  /** Calls `admit` once it holds a slot. Returns a function that removes it from the queue. */
  enqueue(admit: Admit, lane = '', background = false): () => void {
    const queue = background ? this.#background : (this.#lanes.get(lane) ?? new Set());
    if (!background) this.#lanes.set(lane, queue);
    queue.add(admit);
    this.#admitWaiters();
    return () => {
      if (queue.delete(admit) && queue.size === 0 && !background) this.#lanes.delete(lane);
      this.#admitWaiters();
    };
  }

  release(): void {
    this.#freeSlots++;
    this.#admitWaiters();
  }

  #hasWaiters(): boolean {
    return this.#lanes.size > 0 || this.#background.size > 0;
  }

  #take(): boolean {
    if (this.#freeSlots < 1) return false;
    if (this.#qps !== undefined) {
      const now = this.#clock.elapsed();
      this.#tokens = Math.min(this.#burst, this.#tokens + ((now - this.#refilledAt) * this.#qps) / 1000);
      this.#refilledAt = now;
      if (this.#tokens < 1) return false;
      this.#tokens--;
    }
    this.#freeSlots--;
    return true;
  }

  #admitWaiters(): void {
    while (this.#hasWaiters() && this.#take()) this.#nextWaiter()?.();
    if (!this.#hasWaiters()) {
      this.#cancelTimer?.();
      this.#cancelTimer = undefined;
    } else if (this.#qps !== undefined && this.#freeSlots >= 1) {
      // A slot is free, so only the rate limit holds the waiters back. Try again when the next token is due.
      this.#cancelTimer ??= this.#clock.after(Math.ceil(((1 - this.#tokens) * 1000) / this.#qps), () => {
        this.#cancelTimer = undefined;
        this.#admitWaiters();
      });
    }
  }

  #nextWaiter(): Admit | undefined {
    const [first] = this.#lanes;
    if (!first || (this.#background.size > 0 && this.#backgroundSkips++ >= MAX_BACKGROUND_SKIPS)) {
      this.#backgroundSkips = 0;
      return shift(this.#background);
    }
    const [lane, queue] = first;
    const admit = shift(queue);
    this.#lanes.delete(lane);
    if (queue.size > 0) this.#lanes.set(lane, queue);
    return admit;
  }
}

function shift(queue: Set<Admit>): Admit | undefined {
  const [first] = queue;
  if (first) queue.delete(first);
  return first;
}
