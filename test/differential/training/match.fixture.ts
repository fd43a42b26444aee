import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { diff, formatDifference } from '../compare/diff.fixture.ts';
import type { Rulebook } from '../compare/rulebook.fixture.ts';
import type { Case, Situation, TrainingRule } from './case.fixture.ts';
import type { Job } from './jobs.fixture.ts';
import { chooseMove, hasEnded, type Move, named } from './moves.fixture.ts';
import { perform } from './perform.fixture.ts';
import type { Side, View } from './side.fixture.ts';

const MOST_MOVES = 12;
/** Two of these outlast the 2 s for which Muster gathers reports of a failure. */
const QUIET_MS = 1200;
/** How often a state with an unexplained difference must be seen unchanged before it is believed. */
const PATIENCE = 6;
const GIVE_UP_MS = 600_000;

export interface Match {
  readonly ours: Side;
  readonly theirs: Side;
  readonly rules: Rulebook<Situation, TrainingRule>;
  /** Hears of each move whose outcome was compared. */
  onCompared(situation: Situation): void;
}

export interface Mismatch {
  readonly name: string;
  readonly report: string;
}

/** Steps all cases together, one move each at a time. A case is dropped at its first unexplained difference. */
export async function play(match: Match, cases: readonly Case[]): Promise<Mismatch[]> {
  const mismatches: Mismatch[] = [];
  for (let live = cases; live.length > 0;) {
    await Promise.all(
      live.flatMap((each) =>
        (['ours', 'theirs'] as const).map((side) =>
          perform(match[side], jobOf(each, each.ours), each[side], each.moves.at(-1) as Move),
        ),
      ),
    );
    live = (await settle(match, live)).flatMap(({ subject, situation, ruling }) => {
      match.onCompared(situation);
      const { ours, theirs, before, job } = situation;
      if (ruling.unexplained.length > 0) {
        const report = [
          `after ${subject.moves.map((move) => Object.values(move).join(' ')).join('; ')}`,
          ...ruling.unexplained.map(formatDifference),
          `Muster's status: ${JSON.stringify(ours.Job?.status)}`,
          `upstream's status: ${JSON.stringify(theirs.Job?.status)}`,
          `job: ${JSON.stringify(subject.manifest)}`,
        ];
        mismatches.push({ name: job.metadata.name, report: report.join('\n') });
        return [];
      }
      match.rules.record(ruling);
      // One move is made after the end, to see that it changes nothing.
      const isOver = !ours.Job || (before.Job && hasEnded(before)) || subject.moves.length === MOST_MOVES;
      if (isOver || [...ruling.applied].some(({ parts }) => parts)) return [];
      const move = subject.script
        ? subject.script[subject.moves.length - 1]
        : chooseMove(subject.dice, job, ours, theirs, isQueued(ours));
      if (!move) return [];
      subject.moves.push(move);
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

/** Waits until neither operator has anything to do and three looks in a row agree, then judges each case. */
async function settle({ ours, theirs, rules }: Match, cases: readonly Case[]) {
  const deadline = Date.now() + GIVE_UP_MS;
  let last: Situation[] = [];
  let [repeats, passes] = [0, 0];
  while (Date.now() < deadline) {
    await sleep(QUIET_MS);
    const [muster, upstream] = await Promise.all([ours.activity(), theirs.activity()]);
    const situations = situationsOf(cases, ours.look(), theirs.look());
    if (!isDeepStrictEqual(situations, last)) {
      [last, repeats, passes] = [situations, 0, upstream.passes];
      continue;
    }
    // The Go operator stamps a queued job with the time, which brings on its next pass. On a slow machine that never ends.
    const isCircling = upstream.passes - passes >= cases.length;
    if (muster.isBusy || (upstream.isBusy && !isCircling)) continue;
    [repeats, passes] = [repeats + 1, upstream.passes];
    if (repeats < 2) continue;

    const judged = situations.map((situation, at) => ({
      subject: cases[at] as Case,
      situation,
      ruling: rules.judge(diff(situation.ours, situation.theirs), situation),
    }));
    if (repeats < PATIENCE && judged.some(({ ruling }) => ruling.unexplained.length > 0)) continue;
    if ((await Promise.all([ours.isCurrent(), theirs.isCurrent()])).includes(false)) {
      repeats = 0;
      continue;
    }
    ours.settle();
    theirs.settle();
    return judged;
  }
  throw new Error('The operators did not come to rest');
}

function situationsOf(cases: readonly Case[], left: Map<string, View>, right: Map<string, View>) {
  return cases.map((each): Situation => {
    const { name } = each.manifest.metadata;
    const [ours = {}, theirs = {}] = [left.get(name), right.get(name)];
    const { moves, ours: before } = each;
    return { job: jobOf(each, ours), moves, move: moves.at(-1) as Move, ours, theirs, before };
  });
}
