import { BenchError } from './bench-error.ts';
import type { Contender } from './contenders/contender.ts';
import type { Trial } from './trial.ts';

export interface Entry {
  readonly contender: Contender;
  readonly trials: readonly Trial[];
}

/** Gives each contender a turn per round. Every other round goes backwards, so that drift favours none. */
export async function playRounds(
  contenders: readonly Contender[],
  rounds: number,
  play: (contender: Contender, round: number) => Promise<Trial>,
): Promise<Entry[]> {
  const entries = contenders.map((contender) => ({ contender, trials: [] as Trial[] }));
  let first: { readonly name: string; readonly fingerprint: string } | undefined;
  for (let round = 1; round <= rounds; round++) {
    for (const { contender, trials } of round % 2 === 1 ? entries : entries.toReversed()) {
      const trial = await play(contender, round);
      first ??= { name: contender.name, fingerprint: trial.fingerprint };
      if (trial.fingerprint !== first.fingerprint)
        throw new BenchError(`Not comparable: ${contender.name} made other objects than ${first.name}`);
      trials.push(trial);
    }
  }
  return entries;
}
