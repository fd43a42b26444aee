import { distance } from 'fastest-levenshtein';

/** The name that was most likely meant, if any is close enough to be worth suggesting. */
export function nearest(given: string, names: readonly string[]): string | undefined {
  const typed = given.toLowerCase();
  const [best] = names
    .map((name) => ({ name, edits: distance(typed, name) }))
    .filter(
      ({ name, edits }) => edits <= Math.ceil(typed.length / 3) || (typed.length > 2 && name.includes(typed)),
    )
    .sort((a, b) => a.edits - b.edits);
  return best?.name;
}
