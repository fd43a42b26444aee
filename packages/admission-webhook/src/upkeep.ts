import { type Clock, type Logger, sleep } from '@muster/controller-runtime';
import { ConfigError, hasStatus } from '@muster/kube-client';
import { certificatesIn, endOf } from './certificates/inspect.ts';
import type { CertificateSource, Identity } from './certificates/source.ts';
import type { Registrar } from './registration/registrar.ts';

export interface UpkeepOptions {
  readonly source: CertificateSource;
  readonly registrar: Pick<Registrar, 'read'>;
  /** Starts serving this certificate, which ends at `expiresAt`. */
  readonly present: (identity: Identity, expiresAt: number) => void;
  readonly periodMs: number;
  readonly clock: Clock;
  readonly log: Logger;
}

/** How long API servers get to learn of a new `caBundle` while the old certificate still serves. */
export const SETTLE_MS = 5000;
/** The same for a replica that is starting, and whose place in the Service reaches them later still. */
export const FIRST_SETTLE_MS = 1000;
const RETRY_MS = 250;
/** An API server that is starting forbids everything until it has loaded its roles. */
const FORBIDDEN_TRIES = 5;

/** Keeps the certificate and the registration current, in the one order that fails no request. */
export class Upkeep {
  readonly #options: UpkeepOptions;
  #serving: { readonly cert: string; readonly expiresAt: number } | undefined;
  #next: { readonly cert: string; readonly trustedSince: number } | undefined;
  #ready = false;
  #problem: string | undefined;
  #failures = 0;

  constructor(options: UpkeepOptions) {
    this.#options = options;
  }

  /** What keeps this replica from answering. A failed check does not, while the certificate in hand is good. */
  readiness(): string | undefined {
    if (!this.#ready) return this.#problem ?? 'waiting for the API server to trust the certificate';
    return this.#isServing()
      ? undefined
      : `the certificate has expired${this.#problem ? `: ${this.#problem}` : ''}`;
  }

  /** Resolves on abort. Before it is first ready, it rejects with `ConfigError` for what only a person can mend. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock, periodMs } = this.#options;
    while (!signal.aborted) {
      const waitMs = await this.#check(signal).catch((error: unknown) =>
        signal.aborted ? 0 : this.#afterFailure(error as Error, signal),
      );
      await sleep(clock, Math.min(waitMs, periodMs), signal);
    }
  }

  /** Resolves to the longest wait before the next check. */
  async #check(signal: AbortSignal): Promise<number> {
    const { registrar, source } = this.#options;
    // Read before the Secret, so that writing back a bundle which another replica has since renewed is a conflict.
    const registration = await registrar.read(signal);
    const identity = await source.obtain(registration.published, signal);
    await registration.bringUpToDate(identity.bundle);
    this.#problem = undefined;
    this.#failures = 0;
    return this.#adopt(identity);
  }

  #adopt(identity: Identity): number {
    const { cert } = identity;
    const now = this.#options.clock.elapsed();
    if (this.#next?.cert !== cert) this.#next = { cert, trustedSince: now };
    const leftMs = this.#next.trustedSince + (this.#ready ? SETTLE_MS : FIRST_SETTLE_MS) - now;
    if (leftMs <= 0 || !this.#isServing()) this.#present(identity);
    if (leftMs > 0) return leftMs;
    this.#ready = true;
    return Infinity;
  }

  #present(identity: Identity): void {
    const { cert } = identity;
    if (cert === this.#serving?.cert) return;
    const [expiresAt = 0] = certificatesIn(cert).map(endOf);
    this.#options.present(identity, expiresAt);
    this.#serving = { cert, expiresAt };
    this.#options.log.info({ expires: new Date(expiresAt).toISOString() }, 'Serving a certificate');
  }

  #isServing(): boolean {
    return this.#options.clock.now() < (this.#serving?.expiresAt ?? 0);
  }

  async #afterFailure(error: Error, signal: AbortSignal): Promise<number> {
    const { source, log } = this.#options;
    // Another replica wrote first, and the next check adopts what it wrote.
    if (hasStatus(error, 409)) return RETRY_MS;
    this.#failures++;
    const hopeless = hasStatus(error, 400, 401, 403, 404, 422) && this.#failures >= FORBIDDEN_TRIES;
    if (!this.#ready && (hopeless || error instanceof ConfigError))
      throw new ConfigError(`cannot start: ${error.message}`, { cause: error });
    if (error.message !== this.#problem)
      log.warn({ err: error }, 'Cannot check the certificate and the registration; retrying');
    this.#problem = error.message;

    // Trouble with the registration must not let a certificate run out whose successor is on the disk.
    if (this.#ready && !source.selfIssued && this.#failures >= FORBIDDEN_TRIES) {
      await source
        .obtain([], signal)
        .then((identity) => this.#present(identity))
        .catch(() => undefined);
    }
    return RETRY_MS * 2 ** (this.#failures - 1);
  }
}
