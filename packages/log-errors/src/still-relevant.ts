import { endOf, type ErrorFinding, type ExitFinding, type Finding } from './finding.ts';
import { isProgress } from './line-types.ts';
import type { LogLine } from './log-lines.ts';
import type { ProcessState } from './logged-error.ts';

/** An amount of ordinary output: how many lines, and how many reports of progress among them. */
interface Output {
  readonly lines: number;
  readonly progress: number;
}

/**
 * How much output after a finding shows that the program carried on. Some output follows even a fatal error: other ranks
 * run until they are stopped, exit handlers print, and stdout and stderr reach the log through separate pipes.
 */
const CARRIED_ON = {
  unlikely: { lines: 5, progress: 2 },
  likely: { lines: 15, progress: 5 },
  certain: { lines: 100, progress: 20 },
  /** The process has exited as Python does after an exception. A long message or an exit handler can fill many lines. */
  likelyAndExited: { lines: 300, progress: 5 },
  /** A launcher says that a process failed, and no other error accounts for that. */
  confirmed: { lines: 200, progress: 50 },
  /** A process has ended, and a script that started it may print a little more. */
  exited: { lines: 50, progress: 5 },
  /** A launcher has stopped every process, so progress after that comes from new ones. */
  ended: { lines: 100, progress: 2 },
} satisfies Record<string, Output>;

/** The findings that the program did not carry on after. `output` is the lines that no finding accounts for. */
export function stillRelevant(
  findings: readonly Finding[],
  output: readonly LogLine[],
  state: ProcessState | undefined,
): { errors: ErrorFinding[]; exits: ExitFinding[] } {
  const outputAfter = countOutputAfter(findings, output);
  const exceeds = (finding: Finding, limit: Output): boolean => {
    const { lines = 0, progress = 0 } = outputAfter.get(finding) ?? {};
    return lines >= limit.lines || progress >= limit.progress;
  };
  const restart = findings.findLastIndex(
    (finding) => endsAttempt(finding) && exceeds(finding, CARRIED_ON.ended),
  );
  const current = findings.slice(restart + 1);
  const exits = current
    .filter((each) => each.type === 'exit')
    .filter((exit) => !exceeds(exit, CARRIED_ON.exited));
  const errors = current.filter((each) => each.type === 'error');

  const failed = exits.findLast(({ rank, signal }) => rank !== undefined && signal === undefined);
  const accountedFor = errors.some(({ rank }) => rank !== undefined && rank === failed?.rank);
  const last = errors.findLast(({ kind }) => kind !== 'PeerFailure');
  const hasExitedAfterException = typeof state === 'object' && state.exitCode === 1;
  const limitOf = (error: ErrorFinding): Output => {
    if (hasExitedAfterException && error.fatality === 'likely' && !failed) return CARRIED_ON.likelyAndExited;
    if (!failed || error.fatality === 'unlikely') return CARRIED_ON[error.fatality];
    const confirmed = error.rank === undefined ? error === last && !accountedFor : error.rank === failed.rank;
    return CARRIED_ON[confirmed ? 'confirmed' : error.fatality];
  };

  // Once PyTorch has a process group, it puts the rank before every uncaught exception. If training went on between an
  // exception without one and an exception with one, the first was therefore caught, however close the two are.
  const uncaught = errors.findLast(({ lines }) => lines.at(-1)?.uncaught);
  const progressAfterUncaught = (uncaught && outputAfter.get(uncaught)?.progress) ?? Infinity;
  const wasCaught = (error: ErrorFinding): boolean => {
    const progress = outputAfter.get(error)?.progress ?? 0;
    if (error.fatality === 'certain') return false;
    // That a process still runs is itself a sign that it caught the exception, so any other sign settles it.
    return (
      progress > progressAfterUncaught ||
      (state === 'running' && (progress > 0 || error.fatality === 'unlikely'))
    );
  };

  return { errors: errors.filter((error) => !exceeds(error, limitOf(error)) && !wasCaught(error)), exits };
}

function endsAttempt(finding: Finding): boolean {
  return finding.type === 'ignored' && finding.endsAttempt === true;
}

/** Both lists are in the order of the log, so one walk from the end serves all findings. */
function countOutputAfter(findings: readonly Finding[], output: readonly LogLine[]): Map<Finding, Output> {
  const counts = new Map<Finding, Output>();
  const uncounted = [...output];
  let progress = 0;
  for (const finding of findings.toReversed()) {
    for (let line = uncounted.at(-1); line && line.index > endOf(finding); line = uncounted.at(-1)) {
      if (isProgress(line.text)) progress += line.draws;
      uncounted.pop();
    }
    counts.set(finding, { lines: output.length - uncounted.length, progress });
  }
  return counts;
}
