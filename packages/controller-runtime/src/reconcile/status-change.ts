import { isDeepStrictEqual } from 'node:util';
import type { Cached } from '../cache/source.ts';

/** A status that this process wrote, and the owner as the API server then returned it. */
export interface LastStatusWrite {
  readonly sent: unknown;
  /** Differs from `sent` where the CRD prunes fields or fills in defaults. */
  readonly stored: unknown;
  readonly resourceVersion: string;
}

export const statusOf = (object: object): unknown => ('status' in object ? object.status : undefined);

/** Compares as the API server would receive them, so a field that is `undefined` counts as absent. */
export function isSameJson(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify([a])), JSON.parse(JSON.stringify([b])));
}

/** Whether writing `wanted` would leave the cached owner as it is. */
export function isStatusUnchanged(
  wanted: unknown,
  owner: Cached,
  last: LastStatusWrite | undefined,
): boolean {
  const current = statusOf(owner);
  if (isSameJson(wanted, current)) return true;
  // If the CRD prunes a field, or `trim` drops the status, the cache never shows what was sent. Sending the same status
  // again is still pointless, as long as nobody else has changed the stored one.
  if (!last || !isSameJson(wanted, last.sent)) return false;
  return owner.metadata.resourceVersion === last.resourceVersion || isSameJson(current, last.stored);
}
