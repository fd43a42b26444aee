import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '@muster/kube-client';
import { type Clock, sleep } from '../clock.ts';

export interface ProbeContext<Value> {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  /** What it read last time for the same target. */
  readonly previous?: Value | undefined;
}

/** Reads something that no watch reports, such as a server's own metrics. */
export interface Probe<Target = unknown, Value = unknown> {
  /** It bounds its own time, and returns an expected failure as a value. If it rejects, there is no reading. */
  read(target: Target, context: ProbeContext<Value>): Promise<Value>;
}

/** A probe to keep running for as long as the owner's plans ask for it. */
export interface Poll<Target = unknown> {
  readonly key: string;
  readonly probe: Probe<Target>;
  readonly target: Target;
  /** The rest between one reading's end and the next one's start. */
  readonly everyMs: number;
}

export interface Reading<Value> {
  readonly value: Value;
  /** What was asked, which the next plan may no longer want to know. */
  readonly target: unknown;
  /** The value was true at some time between these two, in milliseconds since the epoch. */
  readonly startedAt: number;
  readonly endedAt: number;
}

export interface PollerOptions {
  readonly client: KubeClient;
  readonly clock: Clock;
  readonly onReading: () => void;
  readonly onError: (error: unknown, key: string) => void;
}

interface Running {
  readonly poll: Poll;
  readonly stop: AbortController;
  reading?: Reading<unknown> | undefined;
}

/** One owner's polls. They run beside its passes, so a slow answer holds up neither it nor anyone else. */
export class Poller {
  readonly #options: PollerOptions;
  readonly #running = new Map<string, Running>();

  constructor(options: PollerOptions) {
    this.#options = options;
  }

  reading<Value>(probe: Probe<never, Value>, key: string): Reading<Value> | undefined {
    const running = this.#running.get(key);
    // It came from this very probe.
    return running?.poll.probe === probe ? (running.reading as Reading<Value> | undefined) : undefined;
  }

  /** Starts what is new or changed, and stops the rest. */
  keep(polls: readonly Poll[] = []): void {
    const wanted = new Map(polls.map((poll) => [poll.key, poll]));
    for (const [key, { poll }] of this.#running)
      if (!isDeepStrictEqual(poll, wanted.get(key))) this.discard(key);
    for (const [key, poll] of wanted) if (!this.#running.has(key)) void this.#run(poll);
  }

  /** Drops the reading and the request under way. The next plan that asks for the poll starts it again. */
  discard(key: string): void {
    this.#running.get(key)?.stop.abort();
    this.#running.delete(key);
  }

  async #run(poll: Poll): Promise<void> {
    const { client, clock, onReading, onError } = this.#options;
    const running: Running = { poll, stop: new AbortController() };
    // A probe may ask many addresses at once.
    setMaxListeners(0, running.stop.signal);
    const { signal } = running.stop;
    this.#running.set(poll.key, running);

    while (!signal.aborted) {
      const startedAt = clock.now();
      try {
        const value = await poll.probe.read(poll.target, {
          client,
          signal,
          previous: running.reading?.value,
        });
        running.reading = { value, target: poll.target, startedAt, endedAt: clock.now() };
      } catch (error) {
        running.reading = undefined;
        if (!signal.aborted) onError(error, poll.key);
      }
      if (!signal.aborted) onReading();
      await sleep(clock, poll.everyMs, signal);
    }
  }
}
