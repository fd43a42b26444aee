import { BenchError } from './bench-error.ts';
import type { Series } from './report/results.ts';
import type { Entry, Trial } from './scenarios/scenario.ts';

/** Gives each entry a turn per round. Every other round goes backwards, so that drift favours none. */
export async function playRounds(
  entries: readonly Entry[],
  rounds: number,
  play: (entry: Entry, round: number) => Promise<Trial>,
): Promise<Series[]> {
  const rows = entries.map((entry) => ({ entry, samples: [] as Trial['sample'][] }));
  const firsts = new Map<string, { readonly name: string; readonly fingerprint: string }>();
  for (let round = 1; round <= rounds; round++) {
    for (const { entry, samples } of round % 2 === 1 ? rows : rows.toReversed()) {
      if (round > (entry.mostRounds ?? rounds)) continue;
      const { sample, stored } = await play(entry, round);
      samples.push(sample);
      if (!stored) continue;
      const first = firsts.get(stored.output) ?? { name: entry.name, fingerprint: stored.fingerprint };
      firsts.set(stored.output, first);
      if (stored.fingerprint !== first.fingerprint)
        throw new BenchError(`Not comparable: ${entry.name} made other objects than ${first.name}`);
    }
  }
  return rows.map(({ entry: { name, isLimit }, samples }) => ({ name, isLimit, samples }));
}
