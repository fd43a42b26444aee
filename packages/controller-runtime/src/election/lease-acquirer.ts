import { hasStatus, Leases } from '@muster/kube-client';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import { sleep } from '../clock.ts';
import { type Handover, handoverIn } from './handover.ts';
import type { Election, LeaseLock } from './lease-lock.ts';

/** The standby's side: waits until the Lease is free, and takes it. */
export class LeaseAcquirer {
  /** What the last holder left: `first` if there has been none, and nothing unless it stopped cleanly. */
  handover: Handover | 'first' | undefined = 'first';
  readonly #election: Election;
  readonly #lock: LeaseLock;
  readonly #over = new AbortController();
  /** Aborted to cut the current wait short. */
  #alarm = new AbortController();
  #watch: 'off' | 'on' | 'forbidden' = 'off';
  /** The rival's last record, and when it runs out by our own clock. Its timestamps are never trusted. */
  #currentHolder:
    { readonly holder: string; readonly record: string; readonly expiresAt: number } | undefined;
  #failing = false;
  #refusedSince: number | undefined;

  constructor(election: Election, lock: LeaseLock) {
    this.#election = election;
    this.#lock = lock;
  }

  /** Resolves to when the winning write began (`Clock.elapsed`), or to `undefined` if stopped first. */
  async run(signal: AbortSignal): Promise<number | undefined> {
    const { clock } = this.#election;
    const wake = (): void => this.#alarm.abort();
    signal.addEventListener('abort', wake);
    try {
      while (!signal.aborted) {
        // Set before the read, so that a release just after it is not slept through.
        this.#alarm = new AbortController();
        try {
          const wonAt = await this.#attempt(signal);
          if (wonAt !== undefined) return wonAt;
          this.#failing = false;
          this.#refusedSince = undefined;
        } catch (error) {
          if (!signal.aborted) this.#tolerate(error);
        }
        await sleep(clock, this.#pauseMs(), this.#alarm.signal);
      }
      return undefined;
    } finally {
      signal.removeEventListener('abort', wake);
      this.#over.abort();
    }
  }

  async #attempt(signal: AbortSignal): Promise<number | undefined> {
    const lease = await this.#lock.read(signal);
    // A deleted Lease frees nothing: its holder leads on until it notices.
    if (lease) this.#observe(lease);
    if (lease || this.handover !== 'first') this.handover = lease && handoverIn(lease);
    const now = this.#election.clock.elapsed();
    if (this.#currentHolder && now < this.#currentHolder.expiresAt) {
      if (lease && this.#watch === 'off') void this.#wakeOnChange(lease.metadata.resourceVersion);
      return undefined;
    }
    // The write is never aborted, so that we know whether there is something to release.
    return !signal.aborted && (await this.#lock.take(lease)) ? now : undefined;
  }

  #observe({ spec }: Lease): void {
    const { identity, clock, log, namespace, name, leaseDurationMs } = this.#election;
    const holder = spec?.holderIdentity;
    if (!holder || holder === identity) {
      this.#currentHolder = undefined;
      return;
    }
    const record = JSON.stringify(spec);
    if (record === this.#currentHolder?.record) return;
    if (holder !== this.#currentHolder?.holder) {
      log.info({ lease: `${namespace}/${name}`, holder }, 'Standing by: another replica leads');
    }
    const durationMs = spec.leaseDurationSeconds ? spec.leaseDurationSeconds * 1000 : leaseDurationMs;
    this.#currentHolder = { holder, record, expiresAt: clock.elapsed() + durationMs };
  }

  /** The watch only shortens waits. Polling goes on beside it, so a dead watch costs one period at most. */
  async #wakeOnChange(resourceVersion: string): Promise<void> {
    const { client, namespace, name, log } = this.#election;
    const { signal } = this.#over;
    this.#watch = 'on';
    try {
      const fieldSelector = `metadata.name=${name}`;
      for await (const event of client.watch(Leases, { namespace, fieldSelector, resourceVersion, signal })) {
        if (event.type !== 'BOOKMARK') this.#alarm.abort();
      }
    } catch (err) {
      if (hasStatus(err, 403)) {
        this.#watch = 'forbidden';
        return log.info({ lease: `${namespace}/${name}` }, 'May not watch the Lease; polling it instead');
      }
      if (!signal.aborted) log.debug({ lease: `${namespace}/${name}`, err }, 'The watch on the Lease ended');
    }
    this.#watch = 'off';
  }

  #tolerate(err: unknown): void {
    const { clock, log, namespace, name, leaseDurationMs } = this.#election;
    const now = clock.elapsed();
    const problem = this.#lock.misconfiguration(err);
    // A restarting API server refuses everyone for a moment, which must not end a standby that was working.
    const refusedFor = problem ? now - (this.#refusedSince ??= now) : 0;
    if (problem && (!this.#currentHolder || refusedFor >= leaseDurationMs)) throw problem;
    log[this.#failing ? 'debug' : 'warn'](
      { lease: `${namespace}/${name}`, err },
      'Cannot reach the Lease; retrying',
    );
    this.#failing = true;
  }

  #pauseMs(): number {
    const { clock, retryPeriodMs } = this.#election;
    // Jitter keeps standbys from polling in step.
    const periodMs = retryPeriodMs * (1 + Math.random() / 5);
    const leftMs = (this.#currentHolder?.expiresAt ?? 0) - clock.elapsed();
    return leftMs > 0 ? Math.min(periodMs, leftMs) : periodMs;
  }
}
