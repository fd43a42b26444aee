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
  readonly #ended = new AbortController();
  /** Aborted to cut the current wait short. */
  #wait = new AbortController();
  #watch: 'off' | 'on' | 'forbidden' = 'off';
  /** The other replica's last renewal, and when it expires by our own clock. Its clock may differ, so its timestamps are not used. */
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
    const wake = (): void => this.#wait.abort();
    signal.addEventListener('abort', wake);
    try {
      while (!signal.aborted) {
        // Replaced before the read, so that a release of the Lease just after the read still ends the wait below.
        this.#wait = new AbortController();
        try {
          const wonAt = await this.#attempt(signal);
          if (wonAt !== undefined) return wonAt;
          this.#failing = false;
          this.#refusedSince = undefined;
        } catch (error) {
          if (!signal.aborted) this.#handleFailure(error);
        }
        await sleep(clock, this.#pauseMs(), this.#wait.signal);
      }
      return undefined;
    } finally {
      signal.removeEventListener('abort', wake);
      this.#ended.abort();
    }
  }

  async #attempt(signal: AbortSignal): Promise<number | undefined> {
    const lease = await this.#lock.read(signal);
    // If the Lease has been deleted, its holder still leads until it notices, so we still wait for its last renewal to expire.
    if (lease) this.#observe(lease);
    if (lease || this.handover !== 'first') this.handover = lease && handoverIn(lease);
    const now = this.#election.clock.elapsed();
    if (this.#currentHolder && now < this.#currentHolder.expiresAt) {
      if (lease && this.#watch === 'off') void this.#wakeOnChange(lease.metadata.resourceVersion);
      return undefined;
    }
    // The write gets no signal. If it were aborted, we could not know whether we hold a Lease that has to be released.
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

  /** The watch only shortens waits. Polling goes on beside it, so a dead watch delays us by one retry period at most. */
  async #wakeOnChange(resourceVersion: string): Promise<void> {
    const { client, namespace, name, log } = this.#election;
    const { signal } = this.#ended;
    this.#watch = 'on';
    try {
      const fieldSelector = `metadata.name=${name}`;
      for await (const event of client.watch(Leases, { namespace, fieldSelector, resourceVersion, signal })) {
        if (event.type !== 'BOOKMARK') this.#wait.abort();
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

  #handleFailure(err: unknown): void {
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
