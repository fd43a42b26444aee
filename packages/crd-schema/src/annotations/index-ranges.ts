/** Writes a set of indexes as `0-4,7`, which stays short for the thousands of replicas that end together. */
export function formatRanges(indexes: ReadonlySet<number>): string {
  const ranges: [number, number][] = [];
  for (const index of [...indexes].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === index - 1) last[1] = index;
    else ranges.push([index, index]);
  }
  return ranges.map(([from, to]) => (from === to ? `${from}` : `${from}-${to}`)).join(',');
}

/** `undefined` unless the ranges ascend, stay below `bound` and hold no more than `most` indexes. */
export function parseRanges(text: string, bound: number, most: number): Set<number> | undefined {
  const indexes = new Set<number>();
  let next = 0;
  for (const range of text.split(',')) {
    const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(range) ?? [];
    const [from, to] = [Number(first), Number(last)];
    if (!(from >= next && to >= from && to < bound && indexes.size + to - from < most)) return undefined;
    for (next = from; next <= to; next += 1) indexes.add(next);
  }
  return indexes;
}
