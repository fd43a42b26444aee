// Under `muster/restart-strategy: in-place`, one container can run many attempts. The wrapper that runs them writes lines
// of its own to the log, which say where each begins and ends.

export interface WrapperLine {
  readonly attempt: number;
  /**
   * - `Starts`: the command is about to be started.
   * - `Stopping`: its processes have been told to stop.
   * - `Stopped`: none of its processes is left, and the container goes on running.
   * - `Failed`: none of its processes is left, and the container in which it ran has exited or is about to.
   */
  readonly event: 'Starts' | 'Stopping' | 'Stopped' | 'Failed';
}

const EVENTS = new Map<string | undefined, WrapperLine['event']>([
  ['starts', 'Starts'],
  ['is stopping', 'Stopping'],
  ['has stopped', 'Stopped'],
  ['has failed', 'Failed'],
]);

/** `line` has no timestamp. Whatever follows the event is for people, and may change. */
export function parseWrapperLine(line: string): WrapperLine | undefined {
  const [, attempt, words] = /^muster: attempt (\d{1,10}) (starts|is stopping|has \w+)/.exec(line) ?? [];
  const event = EVENTS.get(words);
  return event && { attempt: Number(attempt), event };
}

/** The program's own lines from the last attempt that started. Without a wrapper, that is all of them. */
export function linesOfLastAttempt<Line>(lines: readonly Line[], textOf: (line: Line) => string): Line[] {
  const start = lines.findLastIndex((line) => parseWrapperLine(textOf(line))?.event === 'Starts');
  return lines.slice(start + 1).filter((line) => !parseWrapperLine(textOf(line)));
}
