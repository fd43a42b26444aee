import { bounded } from './bounded.ts';
import { chooseCause } from './choose-cause.ts';
import { joinLastLines } from './last-lines.ts';
import { saysSomething } from './line-types.ts';
import { logLines } from './log-lines.ts';
import type { LoggedError, ProcessState } from './logged-error.ts';
import { recognise } from './recognise.ts';
import { shorten } from './shorten.ts';
import { stillRelevant } from './still-relevant.ts';

/**
 * The error that best explains the failure at the end of a log, or `undefined` if no line says anything.
 * `log` is any text without timestamps, and may begin in the middle of a line. This takes linear time and never throws.
 * `state` helps to tell an exception that ended the program from one that it caught.
 */
export function findError(log: string, state?: ProcessState): LoggedError | undefined {
  const lines = logLines(log);
  const findings = recognise(lines);
  const recognised = new Set(findings.flatMap((finding) => finding.lines));
  const output = lines.filter((line) => !recognised.has(line) && saysSomething(line.text));
  const { errors, exits } = stillRelevant(findings, output, state);
  const cause = chooseCause(errors, exits);

  if (cause?.type === 'error') return bounded({ ...cause, text: shorten(cause.text) || cause.text });
  if (cause?.signal !== undefined) return bounded({ ...cause, kind: 'Signal' });

  const exitedRank = cause?.rank;
  const relevant = output.filter(
    ({ rank }) => exitedRank === undefined || (rank ?? exitedRank) === exitedRank,
  );
  const text = joinLastLines([...relevant.map((line) => line.text), ...(cause ? [cause.text] : [])]);
  return text === '' ? undefined : bounded({ kind: 'LastLines', text, rank: exitedRank });
}
