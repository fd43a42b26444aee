import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '@muster/kube-client';
import { type Clock, sleep } from '../clock.ts';

export interface PollContext<Value> {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  /** What it read last time for the same target. */
  readonly previous?: Value | undefined;
}

/** Reads something that no watch reports, such as a shuffle server's metrics or a pod's log. */
export interface PollSource<Target = unknown, Value = unknown> {
  /** It bounds its own time, and returns an expected failure as a value. If it rejects, there is no result. */
  read(target: Target, context: PollContext<Value>): Promise<Value>;
}

/** A source to keep polling for as long as the owner's plans ask for it. */
export interface Poll<Target = unknown> {
  readonly key: string;
  /** What does the reading. */
  readonly probe: PollSource<Target>;
  readonly target: Target;
  /** The pause between the end of one read and the start of the next. */
  readonly everyMs: number;
}

export interface PollResult<Value> {
  readonly value: Value;
  /** The target that was read. The current plan may ask for another, and this result then does not apply to it. */
  readonly target: unknown;
  /** The value was true at some time between these two, in milliseconds since the epoch. */
  readonly startedAt: number;
  readonly endedAt: number;
}

export interface PollerOptions {
  readonly client: KubeClient;
  readonly clock: Clock;
  readonly onResult: () => void;
  readonly onError: (error: unknown, key: string) => void;
}

interface Running {
  readonly poll: Poll;
  readonly stop: AbortController;
  result?: PollResult<unknown> | undefined;
}

/** What a reconcile needs of an owner's polls. The sandbox has its own, which reads nothing. */
export type Polls = Pick<Poller, 'result' | 'keep' | 'discard'>;

/** One owner's polls. They run beside its reconciles, so a slow answer delays no reconcile. */
export class Poller {
  readonly #options: PollerOptions;
  readonly #running = new Map<string, Running>();

  constructor(options: PollerOptions) {
    this.#options = options;
  }

  result<Value>(source: PollSource<never, Value>, key: string): PollResult<Value> | undefined {
    const running = this.#running.get(key);
    // The result came from this source, so its value is of that type.
    return running?.poll.probe === source ? (running.result as PollResult<Value> | undefined) : undefined;
  }

  /** Starts what is new or changed, and stops the rest. */
  keep(polls: readonly Poll[] = []): void {
    const wanted = new Map(polls.map((poll) => [poll.key, poll]));
    for (const [key, { poll }] of this.#running)
      if (!isDeepStrictEqual(poll, wanted.get(key))) this.discard(key);
    for (const [key, poll] of wanted) if (!this.#running.has(key)) void this.#run(poll);
  }

  /** Drops the result and the request under way. The next plan that asks for the poll starts it again. */
  discard(key: string): void {
    this.#running.get(key)?.stop.abort();
    this.#running.delete(key);
  }

  async #run(poll: Poll): Promise<void> {
    const { client, clock, onResult, onError } = this.#options;
    const running: Running = { poll, stop: new AbortController() };
    // A source may send many requests at once, each with a listener on this signal, and Node warns above ten.
    setMaxListeners(0, running.stop.signal);
    const { signal } = running.stop;
    this.#running.set(poll.key, running);

    while (!signal.aborted) {
      const startedAt = clock.now();
      try {
        const value = await poll.probe.read(poll.target, {
          client,
          signal,
          previous: running.result?.value,
        });
        running.result = { value, target: poll.target, startedAt, endedAt: clock.now() };
      } catch (error) {
        running.result = undefined;
        if (!signal.aborted) onError(error, poll.key);
      }
      if (!signal.aborted) onResult();
      await sleep(clock, poll.everyMs, signal);
    }
  }
}
