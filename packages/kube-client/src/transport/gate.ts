export interface GateLimits {
  readonly maxInFlight: number;
  /** No rate limit when left out. */
  readonly qps?: number | undefined;
  readonly burst?: number | undefined;
}

export interface GateTime {
  elapsed(): number;
  after(ms: number, callback: () => void): () => void;
}

type Admit = () => void;

/** A background request that has been passed over this often goes next. */
export const BACKGROUND_PATIENCE = 50;

const realTime: GateTime = {
  elapsed: () => performance.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};

/** Bounds the requests in flight and, if asked, their rate. Those that must wait take turns by lane. */
export class Gate {
  readonly #time: GateTime;
  readonly #qps: number | undefined;
  readonly #burst: number;
  /** In turn order: a lane that has been served moves to the back. */
  readonly #lanes = new Map<string, Set<Admit>>();
  readonly #background = new Set<Admit>();
  #slots: number;
  #tokens: number;
  #filledAt: number;
  #passedOver = 0;
  #cancelTimer: (() => void) | undefined;

  constructor({ maxInFlight, qps, burst }: GateLimits, time: GateTime = realTime) {
    this.#time = time;
    this.#qps = qps;
    this.#slots = maxInFlight;
    this.#tokens = this.#burst = burst ?? Math.ceil(qps ?? 1);
    this.#filledAt = time.elapsed();
  }

  /** Takes a slot if that needs no wait and passes nobody. */
  tryEnter(): boolean {
    return !this.#crowded() && this.#take();
  }

  /** Calls `admit` once it holds a slot. Returns a function that gives up the place in the queue. */
  enqueue(admit: Admit, lane = '', background = false): () => void {
    const queue = background ? this.#background : (this.#lanes.get(lane) ?? new Set());
    if (!background) this.#lanes.set(lane, queue);
    queue.add(admit);
    this.#advance();
    return () => {
      if (queue.delete(admit) && queue.size === 0 && !background) this.#lanes.delete(lane);
      this.#advance();
    };
  }

  leave(): void {
    this.#slots++;
    this.#advance();
  }

  #crowded(): boolean {
    return this.#lanes.size > 0 || this.#background.size > 0;
  }

  #take(): boolean {
    if (this.#slots < 1) return false;
    if (this.#qps !== undefined) {
      const now = this.#time.elapsed();
      this.#tokens = Math.min(this.#burst, this.#tokens + ((now - this.#filledAt) * this.#qps) / 1000);
      this.#filledAt = now;
      if (this.#tokens < 1) return false;
      this.#tokens--;
    }
    this.#slots--;
    return true;
  }

  #advance(): void {
    while (this.#crowded() && this.#take()) this.#next()?.();
    if (!this.#crowded()) {
      this.#cancelTimer?.();
      this.#cancelTimer = undefined;
    } else if (this.#qps !== undefined && this.#slots >= 1) {
      this.#cancelTimer ??= this.#time.after(Math.ceil(((1 - this.#tokens) * 1000) / this.#qps), () => {
        this.#cancelTimer = undefined;
        this.#advance();
      });
    }
  }

  #next(): Admit | undefined {
    const [turn] = this.#lanes;
    if (!turn || (this.#background.size > 0 && this.#passedOver++ >= BACKGROUND_PATIENCE)) {
      this.#passedOver = 0;
      return shift(this.#background);
    }
    const [lane, queue] = turn;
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
