import { BenchError } from './bench-error.ts';
import type { Series } from './report/results.ts';
import type { Entry, Trial } from './scenarios/scenario.ts';

/** Each entry once per round. Every other round is in reverse order, so that drift in the machine's speed favours none. */
export function* inTurns<E>(entries: readonly E[], rounds: number): Generator<[entry: E, round: number]> {
  for (let round = 1; round <= rounds; round++)
    for (const entry of round % 2 === 1 ? entries : entries.toReversed()) yield [entry, round];
}

/** Runs each entry in its turn, and checks that those which should store the same objects do. */
export async function runRounds<E extends Omit<Entry, 'run'>>(
  entries: readonly E[],
  rounds: number,
  run: (entry: E, round: number) => Promise<Trial>,
): Promise<Series[]> {
  const rows = entries.map((entry) => ({ entry, samples: [] as Trial['sample'][] }));
  const firsts = new Map<string, { readonly name: string; readonly fingerprint: string }>();
  for (const [{ entry, samples }, round] of inTurns(rows, rounds)) {
    if (round > (entry.maxRounds ?? rounds)) continue;
    const { sample, stored } = await run(entry, round);
    samples.push(sample);
    if (!stored) continue;
    const first = firsts.get(stored.output) ?? { name: entry.name, fingerprint: stored.fingerprint };
    firsts.set(stored.output, first);
    if (stored.fingerprint !== first.fingerprint)
      throw new BenchError(`Not comparable: ${entry.name} made other objects than ${first.name}`);
  }
  return rows.map(({ entry: { name, isBaseline }, samples }) => ({ name, isBaseline, samples }));
}
