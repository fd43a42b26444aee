import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { diff, formatDifference } from '../compare/diff.fixture.ts';
import type { RuleSet } from '../compare/rules.fixture.ts';
import type { Case, RuleContext, TrainingRule } from './case.fixture.ts';
import type { Job } from './jobs.fixture.ts';
import { chooseAction, hasEnded, type Action, named } from './actions.fixture.ts';
import { perform } from './perform.fixture.ts';
import type { Side, View } from './side.fixture.ts';

const MAX_ACTIONS = 12;
/** Muster waits 2 s after a failure for further ones. Two of these intervals are longer than that. */
const QUIET_MS = 1200;
/** How often a state with an unexplained difference must be seen unchanged before it is reported. */
const CONFIRMATIONS = 6;
const GIVE_UP_MS = 600_000;

export interface Comparison {
  readonly ours: Side;
  readonly theirs: Side;
  readonly rules: RuleSet<RuleContext, TrainingRule>;
  /** Called for each action whose outcome was compared. */
  onCompared(context: RuleContext): void;
}

export interface Mismatch {
  readonly name: string;
  readonly report: string;
}

/** Steps all cases together, one action each at a time. A case is dropped at its first unexplained difference. */
export async function compareCases(comparison: Comparison, cases: readonly Case[]): Promise<Mismatch[]> {
  const mismatches: Mismatch[] = [];
  for (let live = cases; live.length > 0;) {
    await Promise.all(
      live.flatMap((each) =>
        (['ours', 'theirs'] as const).map((side) =>
          perform(comparison[side], jobOf(each, each.ours), each[side], each.actions.at(-1) as Action),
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
        : chooseAction(subject.random, job, ours, theirs, isQueued(ours));
      if (!action) return [];
      subject.actions.push(action);
      return [Object.assign(subject, { ours, theirs })];
    });
  }
  return mismatches;
}

function jobOf({ manifest, ours: before }: Case, now: View): Job {
  return { ...manifest, spec: (now.Job ?? before.Job ?? manifest).spec };
}

/** Only Volcano's groups have a queue. */
const isQueued = (view: View) =>
  named<{ spec: { queue?: string }; status?: object }>(view, 'PodGroup').some(
    ([, { spec, status }]) => spec.queue && !status,
  );

/** Waits until neither operator has anything to do and three readings in a row agree, then applies the rules to each case. */
async function settle({ ours, theirs, rules }: Comparison, cases: readonly Case[]) {
  const deadline = Date.now() + GIVE_UP_MS;
  let last: RuleContext[] = [];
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
      subject: cases[at] as Case,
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

function contextsOf(cases: readonly Case[], left: Map<string, View>, right: Map<string, View>) {
  return cases.map((each): RuleContext => {
    const { name } = each.manifest.metadata;
    const [ours = {}, theirs = {}] = [left.get(name), right.get(name)];
    const { actions, ours: before } = each;
    return { job: jobOf(each, ours), actions, action: actions.at(-1) as Action, ours, theirs, before };
  });
}
