import type { ConfigError } from '@muster/kube-client';
import { sleep } from '../clock.ts';
import type { Election, LeaseLock } from './lease-lock.ts';

/** Thrown by `assertLeading` once this replica may no longer write. */
export class NotLeadingError extends Error {
  override readonly name = 'NotLeadingError';
}

/** The leader's side: renews the Lease, and knows at any instant whether it still holds. */
export class LeaseRenewer {
  readonly #election: Election;
  readonly #lock: LeaseLock;
  readonly #onLoss: (why: string) => void;
  readonly #ended = new AbortController();
  readonly #renewing: Promise<void>;
  #validUntil = 0;
  #cancelDeadline: (() => void) | undefined;
  #lost = false;
  #refusal: ConfigError | undefined;

  /** `wonAt` is when the write that took the Lease began. */
  constructor(election: Election, lock: LeaseLock, wonAt: number, onLoss: (why: string) => void) {
    this.#election = election;
    this.#lock = lock;
    this.#onLoss = onLoss;
    this.#extendFrom(wonAt);
    this.#renewing = this.#keepRenewing();
  }

  get lost(): boolean {
    return this.#lost;
  }

  /** Why the last renewal failed, if the cause was missing RBAC or the like. */
  get refusal(): ConfigError | undefined {
    return this.#refusal;
  }

  /** Reads the clock and does not rely on the timer, because a process that was paused may run other callbacks first. */
  holds(): boolean {
    if (this.#election.clock.elapsed() >= this.#validUntil) this.#expire();
    return !this.#ended.signal.aborted;
  }

  /** Stops renewing. */
  async end(): Promise<void> {
    if (this.holds()) this.#stop();
    await this.#renewing;
  }

  async #keepRenewing(): Promise<void> {
    const { clock, log, namespace, name, retryPeriodMs } = this.#election;
    const { signal } = this.#ended;
    await sleep(clock, retryPeriodMs, signal);
    while (this.holds()) {
      // A standby starts counting as soon as it sees the write, which can be long before we get the answer. So our own
      // deadline counts from before the write was sent.
      const start = clock.elapsed();
      try {
        const ours = await this.#lock.renew(signal);
        this.#refusal = undefined;
        if (!ours) this.#lose('it is no longer in our name');
        if (this.holds()) this.#extendFrom(start);
      } catch (err) {
        if (signal.aborted) return;
        this.#refusal = this.#lock.misconfiguration(err);
        log.warn({ lease: `${namespace}/${name}`, err }, 'Cannot renew the Lease');
      }
      await sleep(clock, Math.max(start + retryPeriodMs - clock.elapsed(), 0), signal);
    }
  }

  #extendFrom(start: number): void {
    const { clock, renewDeadlineMs } = this.#election;
    this.#validUntil = start + renewDeadlineMs;
    this.#cancelDeadline?.();
    this.#cancelDeadline = clock.after(Math.max(this.#validUntil - clock.elapsed(), 0), () => this.#expire());
  }

  #expire(): void {
    this.#lose(`it was not renewed within ${this.#election.renewDeadlineMs / 1000} s`);
  }

  #lose(why: string): void {
    if (this.#ended.signal.aborted) return;
    this.#lost = true;
    this.#stop();
    this.#onLoss(why);
  }

  #stop(): void {
    this.#cancelDeadline?.();
    this.#ended.abort();
  }
}
