import { longIn } from './properties.ts';

/** A shuffle server refreshes its gauge of applications twice in this time, so the quiet period follows from it. */
export const EXPIRY_KEY = 'rss.server.app.expired.withoutHeartbeat';
export const DEFAULT_EXPIRY_MS = 60_000;

/** `undefined` if Uniffle would refuse the value, and so not start. */
export function expiryMsIn(properties: ReadonlyMap<string, string>): number | undefined {
  return longIn(properties, EXPIRY_KEY, DEFAULT_EXPIRY_MS);
}
