import { ConfigError } from '@muster/kube-client';
import { LeaseAcquirer } from './lease-acquirer.ts';
import type { Handover } from './handover.ts';
import { type Election, LeaseLock } from './lease-lock.ts';
import { NotLeadingError, LeaseRenewer } from './lease-renewer.ts';

export type ElectionTiming = 'leaseDurationMs' | 'renewDeadlineMs' | 'retryPeriodMs';

export interface ElectionOptions
  extends Omit<Election, ElectionTiming>, Partial<Pick<Election, ElectionTiming>> {
  /** Asks for a clean stop. */
  readonly signal: AbortSignal;
  /** Called with `true` before `lead`, and with `false` once the Lease is lost or about to be released. */
  readonly onChange?: ((leading: boolean) => void) | undefined;
}

/** What the holder of the Lease is given. */
export interface Leadership {
  /** Aborts on a clean stop and on loss. After a clean stop the Lease is held until `lead` has finished. */
  readonly signal: AbortSignal;
  /** Throws `NotLeadingError` unless a write is safe right now. It fits a request's `guard`. */
  readonly assertLeading: () => void;
  /** What the last leader left: `first` if there has been none, and nothing unless it stopped cleanly. */
  readonly handover?: Handover | 'first' | undefined;
  /** Leaves this on the Lease, should it be released. */
  readonly handOver?: (handover: Handover) => void;
}

/** Waits for the Lease, runs `lead` while it holds it, and resolves only after `lead` has finished. */
export async function runElected(
  options: ElectionOptions,
  lead: (leadership: Leadership) => Promise<void>,
): Promise<'stopped' | 'lost'> {
  const election = withTimings(options);
  const lock = new LeaseLock(election);
  const acquirer = new LeaseAcquirer(election, lock);
  const wonAt = await acquirer.run(options.signal);
  if (wonAt === undefined) return 'stopped';

  const { signal, log, identity, onChange } = options;
  const lease = `${options.namespace}/${options.name}`;
  const leading = new AbortController();
  const renewer = new LeaseRenewer(election, lock, wonAt, (why) => {
    leading.abort();
    log.error({ lease, identity }, `Lost the Lease: ${why}`);
    onChange?.(false);
  });
  const assertLeading = (): void => {
    if (!renewer.holds()) throw new NotLeadingError(`this replica no longer holds the Lease ${lease}`);
  };
  let left: Handover | undefined;
  const handOver = (handover: Handover): void => void (left = handover);
  const stop = (): void => leading.abort();
  signal.addEventListener('abort', stop);
  try {
    log.info({ lease, identity }, 'Became the leader');
    onChange?.(true);
    if (!signal.aborted && renewer.holds())
      await lead({ signal: leading.signal, assertLeading, handover: acquirer.handover, handOver });
  } catch (error) {
    if (!(renewer.lost && error instanceof NotLeadingError)) throw error;
  } finally {
    signal.removeEventListener('abort', stop);
    leading.abort();
    await renewer.end();
    if (!renewer.lost) {
      onChange?.(false);
      await lock.release(left).then(
        (released) => released && log.info({ lease, identity }, 'Released the Lease'),
        (err: unknown) => log.warn({ lease, err }, 'Cannot release the Lease; it will expire instead'),
      );
    }
  }
  if (renewer.lost && renewer.refusal) throw renewer.refusal;
  return renewer.lost ? 'lost' : 'stopped';
}

function withTimings(options: ElectionOptions): Election {
  const { leaseDurationMs = 15_000, renewDeadlineMs = 10_000, retryPeriodMs = 2000 } = options;
  if (!(0 < retryPeriodMs && retryPeriodMs < renewDeadlineMs && renewDeadlineMs < leaseDurationMs)) {
    throw new ConfigError(
      `leader election needs 0 < retry period (${retryPeriodMs} ms) < renew deadline (${renewDeadlineMs} ms)` +
        ` < lease duration (${leaseDurationMs} ms)`,
    );
  }
  // An empty holder means that the Lease is free, and an empty name would address the whole collection.
  for (const field of ['identity', 'namespace', 'name'] as const) {
    if (options[field] === '') throw new ConfigError(`leader election was given an empty ${field}`);
  }
  return { ...options, leaseDurationMs, renewDeadlineMs, retryPeriodMs };
}
