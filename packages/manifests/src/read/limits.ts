/** What one file may hold. An API server takes no object over 3 MB, and a job is about 15 levels deep. */
export const LIMITS = {
  bytes: 4 * 2 ** 20,
  depth: 100,
  aliases: 1000,
  /** Keys, values and list items, with every alias written out. */
  values: 200_000,
  /** Their text, with every alias written out. */
  characters: 16 * 2 ** 20,
} as const;
