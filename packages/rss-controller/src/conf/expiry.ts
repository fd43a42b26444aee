/** A shuffle server refreshes its gauge of applications twice in this time, so the quiet period follows from it. */
export const EXPIRY_KEY = 'rss.server.app.expired.withoutHeartbeat';
export const DEFAULT_EXPIRY_MS = 60_000;

/**
 * The expiry in these properties, in milliseconds. `undefined` if Uniffle would refuse the value, and so not start.
 * Uniffle reads every whole number as it reads a size, so `10m` is 10,485,760 ms and not ten minutes.
 */
export function expiryMsIn(properties: ReadonlyMap<string, string>): number | undefined {
  const text = properties.get(EXPIRY_KEY);
  if (text === undefined) return DEFAULT_EXPIRY_MS;
  const [, digits, prefix] = /^\+?(\d{1,19})(?:b|([kmgtp])b?)?$/.exec(text.trim().toLowerCase()) ?? [];
  return digits === undefined
    ? undefined
    : Number(digits) * 1024 ** (prefix ? 'kmgtp'.indexOf(prefix) + 1 : 0);
}
