import { SeededRandom } from './random.fixture.ts';
import type { Rule } from './rules.fixture.ts';
import type { Job, View } from './view.fixture.ts';

/** One job that both operators are given, and how far it has got. */
export interface Case<Action> {
  readonly manifest: Job;
  readonly random: SeededRandom;
  /** The actions after the submission. Without a script they are chosen at random. */
  readonly script?: readonly Action[];
  /** Those performed so far, the latest last. */
  readonly actions: Action[];
  ours: View;
  theirs: View;
}

/** What a rule can read. */
export interface CaseContext<Action> {
  /** With the edits so far. */
  readonly job: Job;
  readonly actions: readonly Action[];
  readonly action: Action;
  readonly ours: View;
  readonly theirs: View;
  /** Muster's side before the action. */
  readonly before: View;
}

export interface CaseRule<Action> extends Rule<CaseContext<Action>> {
  /** The two jobs are now in different states, so no further action would mean the same to both, and the case ends. */
  readonly diverges?: boolean;
}

interface ScriptedAction {
  readonly verb: string;
  readonly name?: string;
  readonly names?: readonly string[];
}

/** A case that takes these actions in turn. They name pods without the job's name. */
export function scriptedCase<Action extends ScriptedAction>(
  manifest: Job,
  actions: readonly Action[],
): Case<Action | { verb: 'submit' }> {
  const { name } = manifest.metadata;
  const script = actions.map((action) => {
    if (action.names) return { ...action, names: action.names.map((pod) => `${name}-${pod}`) };
    return action.name !== undefined ? { ...action, name: `${name}-${action.name}` } : action;
  });
  return {
    manifest,
    random: new SeededRandom(name),
    script,
    actions: [{ verb: 'submit' }],
    ours: {},
    theirs: {},
  };
}
