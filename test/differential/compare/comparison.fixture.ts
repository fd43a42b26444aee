import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Case, CaseContext, CaseRule } from './case.fixture.ts';
import { diff, formatDifference } from './diff.fixture.ts';
import type { SeededRandom } from './random.fixture.ts';
import type { RuleSet } from './rules.fixture.ts';
import type { Side } from './side.fixture.ts';
import { hasEnded, type Job, type View } from './view.fixture.ts';

const MAX_ACTIONS = 12;
/** Muster waits 2 s after a failure for further ones. Two of these intervals are longer than that. */
const QUIET_MS = 1200;
/** How often a state with an unexplained difference must be seen unchanged before it is reported. */
const CONFIRMATIONS = 6;
const GIVE_UP_MS = 600_000;

export interface Comparison<Action> {
  readonly ours: Side;
  readonly theirs: Side;
  readonly rules: RuleSet<CaseContext<Action>, CaseRule<Action>>;
  /** Performs an action in one side's namespace. `view` is that side's. */
  perform(side: Side, job: Job, view: View, action: Action): Promise<unknown>;
  /** Picks an action that is possible for both jobs, if there is one. */
  chooseAction(random: SeededRandom, job: Job, ours: View, theirs: View): Action | undefined;
  /** Called for each action whose outcome was compared. */
  onCompared(context: CaseContext<Action>): void;
}

export interface Mismatch {
  readonly name: string;
  readonly report: string;
}

/** Steps all cases together, one action each at a time. A case is dropped at its first unexplained difference. */
export async function compareCases<Action extends object>(
  comparison: Comparison<Action>,
  cases: readonly Case<Action>[],
): Promise<Mismatch[]> {
  const mismatches: Mismatch[] = [];
  for (let live = cases; live.length > 0;) {
    await Promise.all(
      live.flatMap((each) =>
        (['ours', 'theirs'] as const).map((side) =>
          comparison.perform(
            comparison[side],
            jobOf(each, each.ours),
            each[side],
            each.actions.at(-1) as Action,
          ),
        ),
      ),
    );
    live = (await settle(comparison, live)).flatMap(({ subject, context, explanation }) => {
      comparison.onCompared(context);
      const { ours, theirs, before, job } = context;
      if (explanation.unexplained.length > 0) {
        const report = [
          `after ${subject.actions.map((action) => Object.values(action).join(' ')).join('; ')}`,
          ...explanation.unexplained.map(formatDifference),
          `Muster's status: ${JSON.stringify(ours.Job?.status)}`,
          `upstream's status: ${JSON.stringify(theirs.Job?.status)}`,
          `job: ${JSON.stringify(subject.manifest)}`,
        ];
        mismatches.push({ name: job.metadata.name, report: report.join('\n') });
        return [];
      }
      comparison.rules.record(explanation);
      // One more action follows the end of a job, to check that it changes nothing.
      const isOver = !ours.Job || (before.Job && hasEnded(before)) || subject.actions.length === MAX_ACTIONS;
      if (isOver || [...explanation.applied].some(({ diverges }) => diverges)) return [];
      const action = subject.script
        ? subject.script[subject.actions.length - 1]
        : comparison.chooseAction(subject.random, job, ours, theirs);
      if (!action) return [];
      subject.actions.push(action);
      return [Object.assign(subject, { ours, theirs })];
    });
  }
  return mismatches;
}

function jobOf({ manifest, ours: before }: Case<unknown>, now: View): Job {
  return { ...manifest, spec: (now.Job ?? before.Job ?? manifest).spec };
}

/** Waits until neither operator has anything to do and three readings in a row agree, then applies the rules to each case. */
async function settle<Action>({ ours, theirs, rules }: Comparison<Action>, cases: readonly Case<Action>[]) {
  const deadline = Date.now() + GIVE_UP_MS;
  let last: CaseContext<Action>[] = [];
  let [repeats, reconciles] = [0, 0];
  let lastSeen = '';
  while (Date.now() < deadline) {
    await sleep(QUIET_MS);
    const [muster, upstream] = await Promise.all([ours.activity(), theirs.activity()]);
    lastSeen = JSON.stringify({ muster, upstream, unchangedReadings: repeats });
    const contexts = contextsOf(cases, ours.views(), theirs.views());
    if (!isDeepStrictEqual(contexts, last)) {
      [last, repeats, reconciles] = [contexts, 0, upstream.reconciles];
      continue;
    }
    // The Go operator writes the current time to a queued job, which triggers its next reconcile. If a round of
    // reconciles takes over a second, the time always differs, and the operator is never idle.
    const isLooping = upstream.reconciles - reconciles >= cases.length;
    if (muster.isBusy || (upstream.isBusy && !isLooping)) continue;
    [repeats, reconciles] = [repeats + 1, upstream.reconciles];
    if (repeats < 2) continue;

    const explained = contexts.map((context, at) => ({
      subject: cases[at] as Case<Action>,
      context,
      explanation: rules.explain(diff(context.ours, context.theirs), context),
    }));
    if (repeats < CONFIRMATIONS && explained.some(({ explanation }) => explanation.unexplained.length > 0))
      continue;
    if ((await Promise.all([ours.isCurrent(), theirs.isCurrent()])).includes(false)) {
      repeats = 0;
      continue;
    }
    ours.settle();
    theirs.settle();
    return explained;
  }
  throw new Error(
    `Gave up after ${GIVE_UP_MS / 1000} s waiting for both operators to be idle. Last seen: ${lastSeen}`,
  );
}

function contextsOf<Action>(
  cases: readonly Case<Action>[],
  left: Map<string, View>,
  right: Map<string, View>,
) {
  return cases.map((each): CaseContext<Action> => {
    const { name } = each.manifest.metadata;
    const [ours = {}, theirs = {}] = [left.get(name), right.get(name)];
    const { actions, ours: before } = each;
    return { job: jobOf(each, ours), actions, action: actions.at(-1) as Action, ours, theirs, before };
  });
}
