import { linesOfLastAttempt, parseWrapperLine } from '@muster/log-errors';
import type { LogTail } from '../evidence.ts';

/**
 * A tail without earlier attempts and a wrapper's lines, which would pass for errors and progress. If the wrapper still
 * runs and its attempt is over, the line that says so is all that is left.
 */
export function tailOfLastAttempt(tail: LogTail, isRunning: boolean): LogTail {
  const { lines, isWhole } = tail;
  const { event = 'Starts' } = parseWrapperLine(lines.at(-1)?.text ?? '') ?? {};
  if (isRunning && event !== 'Starts') return { ...tail, lines: lines.slice(-1), isWhole: false };
  const start = lines.findLast(({ text }) => parseWrapperLine(text)?.event === 'Starts');
  return {
    ...tail,
    lines: linesOfLastAttempt(lines, ({ text }) => text),
    isWhole: isWhole || !!start,
    ...(start && { startedAt: start.at }),
  };
}
