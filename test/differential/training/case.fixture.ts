import type { Dice } from '../compare/dice.fixture.ts';
import type { Rule } from '../compare/rulebook.fixture.ts';
import type { Job } from './jobs.fixture.ts';
import type { Move } from './moves.fixture.ts';
import type { View } from './side.fixture.ts';

/** One job that both operators are given, and how far it has got. */
export interface Case {
  readonly manifest: Job;
  readonly dice: Dice;
  /** The moves after the submission, if they are not left to the dice. */
  readonly script?: readonly Move[];
  /** The last one has just been made. */
  readonly moves: Move[];
  ours: View;
  theirs: View;
}

/** What a rule goes by. */
export interface Situation {
  /** With the edits so far. */
  readonly job: Job;
  readonly moves: readonly Move[];
  readonly move: Move;
  readonly ours: View;
  readonly theirs: View;
  /** Muster's side before the move. */
  readonly before: View;
}

export interface TrainingRule extends Rule<Situation> {
  /** The two jobs have taken different courses, so no further move would mean the same to both. */
  readonly parts?: boolean;
}
