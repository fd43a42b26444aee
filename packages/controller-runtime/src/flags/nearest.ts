/** The name that was most likely meant, if any is close enough to be worth suggesting. */
export function nearest(given: string, names: readonly string[]): string | undefined {
  const typed = given.toLowerCase();
  const [best] = names
    .map((name) => ({ name, edits: editDistance(typed, name) }))
    .filter(
      ({ name, edits }) => edits <= Math.ceil(typed.length / 3) || (typed.length > 2 && name.includes(typed)),
    )
    .sort((a, b) => a.edits - b.edits);
  return best?.name;
}

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 0; row < from.length; row++) {
    const costs = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (above[column] ?? 0) + (from[row] === to[column] ? 0 : 1);
      costs.push(Math.min(replace, (above[column + 1] ?? 0) + 1, (costs[column] ?? 0) + 1));
    }
    above = costs;
  }
  return above[to.length] ?? 0;
}
