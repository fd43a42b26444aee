/**
 * What one file may hold. For comparison, an API server accepts no object over 3 MB, and a job is about 15 levels deep.
 */
export const LIMITS = {
  bytes: 4 * 2 ** 20,
  depth: 100,
  aliases: 1000,
  /** Keys, values and list items, with every alias expanded. */
  values: 200_000,
  /** The length of their text, with every alias expanded. */
  characters: 16 * 2 ** 20,
} as const;
