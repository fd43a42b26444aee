import type { RuntimeObject, TrainJobSpec } from '@muster/crd-schema';
import type { Case as CaseOf, CaseContext, CaseRule } from '../compare/case.fixture.ts';
import type { SeededRandom } from '../compare/random.fixture.ts';
import type { Rule } from '../compare/rules.fixture.ts';
import { type Job, named, podOf, type PodView, type View } from '../compare/view.fixture.ts';

/** One thing that a node or a user does. Each of `names` is a pod's hostname, or the start of several, such as `j-node`. */
export type Action =
  | { readonly verb: 'submit' | 'run' | 'suspend' | 'resume' | 'patch' | 'unpatch' | 'delete' }
  | { readonly verb: 'deleteRuntime' | 'finishDeletion' | 'awaitEnd' }
  | { readonly verb: 'runOnly' | 'succeed' | 'bind' | 'evict' | 'remove'; readonly names: readonly string[] }
  /** Under OnFailure the container restarts, and otherwise the pod fails. */
  | { readonly verb: 'crash'; readonly names: readonly string[]; readonly code: number }
  | { readonly verb: 'wait'; readonly seconds: number };

export interface Case extends CaseOf<Action> {
  /** It is created before the job, unless it exists. */
  readonly runtime: RuntimeObject | undefined;
  /** The `outcomeOf` upstream's last state. It shows that a script has reached what it was written for. */
  readonly outcome?: string | undefined;
}
export type RuleContext = CaseContext<Action> & { readonly runtime: RuntimeObject };
export type TrainJobRule = Rule<RuleContext> & Pick<CaseRule<Action>, 'diverges'>;

export const specOf = (job: Job) => job.spec as unknown as TrainJobSpec;

export const conditionOf = ({ Job }: View, type: 'Complete' | 'Failed' | 'Suspended') =>
  (Job?.status.conditions as Record<string, string> | undefined)?.[type];

/** What was refused, or the reason of the job's end, or else whether it has pods. */
export function outcomeOf(view: View): string {
  if (view['Refused']) return `refused ${String(view['Refused'])}`;
  if (!view.Job) return 'gone';
  const end = conditionOf(view, 'Failed') ?? conditionOf(view, 'Complete');
  return end?.replace('True ', '') ?? (named(view, 'Pod').length > 0 ? 'pods' : 'no pods');
}

export const isOver = (view: View) => !!(conditionOf(view, 'Failed') ?? conditionOf(view, 'Complete'));

/** Takes a job towards its end, one Job at a time, with a suspension or a crash now and then. */
export function chooseAction(random: SeededRandom, job: Job, ours: View, theirs: View): Action | undefined {
  if (isOver(ours)) return undefined;
  if (specOf(job).suspend) return { verb: random.chance(0.6) ? 'resume' : 'patch' };
  const pods = (phase: string) =>
    named<PodView>(ours, 'Pod')
      .filter(([name, pod]) => podOf(theirs, name) && pod.status?.phase === phase)
      .map(([name]) => name);
  if (random.chance(0.06)) return { verb: 'suspend' };
  if (pods('Pending').length > 0) return { verb: 'run' };
  const running = pods('Running');
  if (running.length === 0) return undefined;
  const chosen = random.pick(running);
  if (random.chance(0.12)) return { verb: 'crash', names: [chosen], code: 1 };
  return { verb: 'succeed', names: [random.chance(0.1) ? chosen : chosen.replace(/-\d+$/, '')] };
}
