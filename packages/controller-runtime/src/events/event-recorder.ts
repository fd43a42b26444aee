import type { Clock } from '../clock.ts';
import type { Logger } from '../logger.ts';
import { DropLog } from './drop-log.ts';
import { eventMessage, eventName } from './event-text.ts';
import { EventWriter, type EventWriterOptions } from './event-writer.ts';
import type { EventSpec, EventSubject, Recorder } from './recorder.ts';

export interface EventRecorderOptions extends EventWriterOptions {
  readonly log: Logger;
  /** While it says so, Normal events leave the API server to more pressing writes, for up to half a minute. */
  readonly isBusy?: (() => boolean) | undefined;
}

/** Notes that have yet to be sent, as one. */
interface Batch {
  readonly message: string;
  size: number;
  varied: boolean;
  lastAt: number;
  /** How often it has given way. */
  yields: number;
  unlessPresent: boolean;
}

/** A subject's token bucket, kept as the time at which it is full again. */
interface Budget {
  fullAt: number;
  seriesCount: number;
}

/** All notes of one subject, type and reason. They share one Event object. */
interface Series {
  readonly key: string;
  readonly name: string;
  readonly subject: EventSubject;
  readonly type: EventSpec['type'];
  readonly reason: string;
  readonly budget: Budget;
  readonly firstAt: number;
  count: number;
  /** Whose event with this reason the cluster is known to hold. */
  stored: 'none' | 'ours' | 'earlier';
  batch?: Batch | undefined;
  cancelTimer?: () => void;
}

const WINDOW_MS = 250;
const YIELD_MS = 1000;
const MAX_YIELDS = 30;
const REPEAT_BURST = 10;
const REPEAT_EVERY_MS = 10_000;
const IDLE_MS = 10 * 60_000;
const MAX_SERIES = 10_000;
const MAX_IN_FLIGHT = 4;
const FLUSH_MS = 5000;

/** Records core/v1 Events in the background, folding a burst into one write. */
export class EventRecorder implements Recorder {
  readonly #clock: Clock;
  readonly #isBusy: (() => boolean) | undefined;
  readonly #drops: DropLog;
  readonly #writer: EventWriter;
  readonly #series = new Map<string, Series>();
  readonly #budgets = new Map<string, Budget>();
  // A series goes round these four, and is in exactly one.
  readonly #gathering = new Set<Series>();
  readonly #due = new Set<Series>();
  readonly #sending = new Set<Series>();
  readonly #idle = new Set<Series>();
  readonly #flushes = new Set<() => void>();
  #stopped = false;

  constructor(options: EventRecorderOptions) {
    this.#clock = options.clock;
    this.#isBusy = options.isBusy;
    this.#drops = new DropLog(options.log, options.clock);
    this.#writer = new EventWriter(options);
  }

  record(subject: EventSubject, note: EventSpec): void {
    if (this.#stopped) return;
    const key = `${subject.uid}/${note.type}/${note.reason}`;
    const series = this.#series.get(key) ?? this.#open(key, subject, note);
    if (!series) return this.#drops.report('Dropped an event: too many are waiting', subject, note.reason);
    const unlessPresent = note.unlessPresent ?? false;
    if (unlessPresent && (series.stored !== 'none' || !this.#idle.has(series))) return;

    const message = eventMessage(note.message);
    const batch = (series.batch ??= { message, size: 0, varied: false, lastAt: 0, yields: 0, unlessPresent });
    batch.size += 1;
    batch.varied ||= message !== batch.message;
    batch.unlessPresent &&= unlessPresent;
    batch.lastAt = this.#clock.now();
    if (this.#idle.delete(series)) this.#gather(series);
  }

  /** Sends what is waiting, whatever the budgets say. Resolves when that is done, or after five seconds. */
  flush(): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        cancel();
        this.#flushes.delete(done);
        resolve();
      };
      const cancel = this.#clock.after(FLUSH_MS, done);
      this.#flushes.add(done);
      for (const series of this.#gathering) this.#lineUp(series);
      this.#pump();
    });
  }

  /** Drops whatever is unsent, and leaves no timer or request behind. */
  stop(): void {
    this.#stopped = true;
    this.#writer.close();
    for (const series of this.#series.values()) this.#close(series);
    for (const done of this.#flushes) done();
  }

  #open(key: string, subject: EventSubject, { type, reason }: EventSpec): Series | undefined {
    if (this.#series.size >= MAX_SERIES) {
      const [longestIdle] = this.#idle;
      if (!longestIdle) return undefined;
      this.#close(longestIdle);
    }
    // Copied field by field, since the caller's value may be a whole object.
    const { apiVersion, kind, namespace, name, uid } = subject;
    const budget = this.#budgets.get(uid) ?? { fullAt: 0, seriesCount: 0 };
    budget.seriesCount += 1;
    this.#budgets.set(uid, budget);
    const series: Series = {
      key,
      name: eventName(name),
      subject: { apiVersion, kind, namespace, name, uid },
      type,
      reason,
      budget,
      firstAt: this.#clock.now(),
      count: 0,
      stored: 'none',
    };
    this.#series.set(key, series);
    this.#idle.add(series);
    return series;
  }

  #close(series: Series): void {
    series.cancelTimer?.();
    this.#series.delete(series.key);
    for (const stage of [this.#gathering, this.#due, this.#idle]) stage.delete(series);
    if (--series.budget.seriesCount === 0) this.#budgets.delete(series.subject.uid);
  }

  #gather(series: Series): void {
    series.cancelTimer?.();
    if (this.#flushes.size > 0) return this.#lineUp(series);
    // Only repeats pay, so a flood of one reason cannot hold back the first event of another.
    const waitMs = series.count === 0 ? 0 : reserve(series.budget, this.#clock.elapsed());
    this.#gathering.add(series);
    series.cancelTimer = this.#clock.after(Math.max(waitMs, WINDOW_MS), () => this.#ripen(series));
  }

  #ripen(series: Series): void {
    const { batch, type } = series;
    // Waiting must never be why an event is dropped.
    const mayYield = type === 'Normal' && this.#gathering.size < MAX_SERIES / 2 && this.#isBusy?.();
    if (!mayYield || !batch || batch.yields++ >= MAX_YIELDS) return this.#lineUp(series);
    series.cancelTimer = this.#clock.after(YIELD_MS, () => this.#ripen(series));
  }

  #lineUp(series: Series): void {
    series.cancelTimer?.();
    this.#gathering.delete(series);
    this.#due.add(series);
    this.#pump();
  }

  #pump(): void {
    for (const series of this.#due) {
      if (this.#sending.size >= MAX_IN_FLIGHT) return;
      this.#due.delete(series);
      this.#sending.add(series);
      void this.#send(series)
        .catch((error: unknown) => this.#report('Dropped an event', series, error))
        .then(() => this.#rest(series));
    }
    if (this.#sending.size === 0) for (const done of this.#flushes) done();
  }

  async #send(series: Series): Promise<void> {
    const { batch } = series;
    series.batch = undefined;
    if (!batch) return;
    if (batch.unlessPresent && (await this.#isPresent(series))) {
      series.stored = 'earlier';
      return;
    }
    if (this.#stopped) return;
    series.count += batch.size;
    const message = eventMessage(batch.message, batch.varied ? batch.size - 1 : 0);
    await this.#writer.write({ ...series, message, lastAt: batch.lastAt }, series.stored === 'ours');
    series.stored = 'ours';
  }

  /** When in doubt the answer is no: a duplicate is better than a missing event. */
  async #isPresent(series: Series): Promise<boolean> {
    try {
      return await this.#writer.isPresent(series.subject, series.reason);
    } catch (error) {
      this.#report('Cannot list events, so some may be repeated', series, error);
      return false;
    }
  }

  #rest(series: Series): void {
    this.#sending.delete(series);
    if (this.#stopped) return;
    if (series.batch) {
      this.#gather(series);
    } else {
      this.#idle.add(series);
      series.cancelTimer = this.#clock.after(IDLE_MS, () => this.#close(series));
    }
    this.#pump();
  }

  #report(message: string, { subject, reason }: Series, error: unknown): void {
    if (!this.#stopped) this.#drops.report(message, subject, reason, error);
  }
}

/** Takes a token, and says how long until it is really there. */
function reserve(budget: Budget, now: number): number {
  budget.fullAt = Math.max(budget.fullAt, now) + REPEAT_EVERY_MS;
  return budget.fullAt - REPEAT_BURST * REPEAT_EVERY_MS - now;
}
