import { ApiError, hasStatus } from '@muster/kube-client';
import type { Clock } from '../clock.ts';
import type { Logger } from '../logger.ts';
import type { EventSubject } from './recorder.ts';

const QUIET_MS = 5 * 60_000;

/** Warns once per cause, since missing RBAC or an outage fails every event alike. The rest go to debug. */
export class DropLog {
  readonly #log: Logger;
  readonly #clock: Clock;
  readonly #quietUntil = new Map<string, number>();

  constructor(log: Logger, clock: Clock) {
    this.#log = log;
    this.#clock = clock;
  }

  report(message: string, { kind, namespace, name }: EventSubject, reason: string, err?: unknown): void {
    const fields = { kind, namespace, name, reason, err };
    const cause = `${message}/${err instanceof ApiError ? err.status : ''}`;
    const now = this.#clock.elapsed();
    if (isNamespaceTerminating(err) || now < (this.#quietUntil.get(cause) ?? 0)) {
      return this.#log.debug(fields, message);
    }
    this.#quietUntil.set(cause, now + QUIET_MS);
    this.#log.warn(fields, message);
  }
}

/** A terminating namespace refuses the last events about its objects. That is expected, and deserves no warning. */
function isNamespaceTerminating(error: unknown): boolean {
  return hasStatus(error, 404) || (hasStatus(error, 403) && error.message.includes('being terminated'));
}
