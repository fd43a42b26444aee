import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '@muster/kube-client';
import { type Clock, sleep } from '../clock.ts';

export interface PollContext<Value> {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  /** The runtime always gives one. It is optional for the sake of tests that call `read` themselves. */
  readonly clock?: Clock;
  /** What it read last time for the same target, or for any if the poll has `keepsResult`. */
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
  /** Slows the poll down while its owner makes no progress. Changing this keeps the poll's result. */
  readonly backOff?: PollBackOff | undefined;
  /** The result outlasts a change of the target, and is the next read's `previous`. It is for a source that adds to it. */
  readonly keepsResult?: boolean;
}

/**
 * The pause grows to a tenth of the time for which plans have given the same `waitingFor`, so backing off never
 * lengthens a wait by more than that. Any other text starts again from `everyMs`.
 */
export interface PollBackOff {
  readonly waitingFor: string;
  /** The longest pause. It is 20 s by default. */
  readonly maxMs?: number | undefined;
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

const MAX_PAUSE_MS = 20_000;
const PAUSE_PER_WAIT = 0.1;
/** An owner with this many polls or fewer is reconciled for every result. */
const FEW_POLLS = 10;
const BATCH_MS_PER_POLL = 20;
const MAX_BATCH_MS = 1000;

/** Whether a running poll can go on as the other one. */
export function isSamePoll(poll: Poll, other: Poll | undefined): other is Poll {
  return isDeepStrictEqual({ ...poll, backOff: undefined }, { ...other, backOff: undefined });
}

interface Running {
  poll: Poll;
  /** When `poll.backOff.waitingFor` last changed, by `Clock.elapsed`. */
  waitingSince: number;
  readonly stop: AbortController;
  /** Aborted to end the present pause early, so that its length is worked out again. */
  pause?: AbortController;
  result?: PollResult<unknown> | undefined;
}

/** What a reconcile needs of an owner's polls. The sandbox has its own, which reads nothing. */
export type Polls = Pick<Poller, 'result' | 'keep' | 'discard'>;

/** One owner's polls. They run beside its reconciles, so a slow answer delays no reconcile. */
export class Poller {
  readonly #options: PollerOptions;
  readonly #running = new Map<string, Running>();
  #isBatching = false;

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
    const results = new Map<string, Running['result']>();
    for (const [key, running] of this.#running) {
      const poll = wanted.get(key);
      if (poll?.keepsResult && poll.probe === running.poll.probe) results.set(key, running.result);
      if (isSamePoll(running.poll, poll)) this.#changeBackOff(running, poll);
      else this.discard(key);
    }
    for (const [key, poll] of wanted) if (!this.#running.has(key)) void this.#run(poll, results.get(key));
  }

  /** Drops the result and the request under way. The next plan that asks for the poll starts it again. */
  discard(key: string): void {
    const running = this.#running.get(key);
    running?.stop.abort();
    running?.pause?.abort();
    this.#running.delete(key);
  }

  #changeBackOff(running: Running, poll: Poll): void {
    const before = running.poll.backOff;
    if (isDeepStrictEqual(before, poll.backOff)) return;
    if (before?.waitingFor !== poll.backOff?.waitingFor) running.waitingSince = this.#options.clock.elapsed();
    running.poll = poll;
    running.pause?.abort();
  }

  async #run(poll: Poll, result: Running['result']): Promise<void> {
    const { client, clock, onError } = this.#options;
    const running: Running = { poll, waitingSince: clock.elapsed(), stop: new AbortController(), result };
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
          clock,
          previous: running.result?.value,
        });
        running.result = { value, target: poll.target, startedAt, endedAt: clock.now() };
      } catch (error) {
        running.result = undefined;
        if (!signal.aborted) onError(error, poll.key);
      }
      if (!signal.aborted) this.#announceResult();
      await this.#pause(running);
    }
  }

  /** One reconcile reads every result, and takes longer the more there are. So results of many polls share one. */
  #announceResult(): void {
    const { clock, onResult } = this.#options;
    if (this.#running.size <= FEW_POLLS) return onResult();
    if (this.#isBatching) return;
    this.#isBatching = true;
    clock.after(Math.min(this.#running.size * BATCH_MS_PER_POLL, MAX_BATCH_MS), () => {
      this.#isBatching = false;
      if (this.#running.size > 0) onResult();
    });
  }

  async #pause(running: Running): Promise<void> {
    const { clock } = this.#options;
    const readAt = clock.elapsed();
    while (!running.stop.signal.aborted) {
      const { everyMs, backOff } = running.poll;
      const longerMs = backOff
        ? Math.min(
            Math.floor((readAt - running.waitingSince) * PAUSE_PER_WAIT),
            backOff.maxMs ?? MAX_PAUSE_MS,
          )
        : 0;
      const { signal } = (running.pause = new AbortController());
      await sleep(clock, Math.max(0, readAt + Math.max(everyMs, longerMs) - clock.elapsed()), signal);
      if (!signal.aborted) return;
    }
  }
}
