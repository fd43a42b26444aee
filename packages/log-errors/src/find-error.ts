import type { LoggedError } from './logged-error.ts';
import { plainLine } from './plain-line.ts';

/** The error that best explains the failure at the end of a log, or `undefined` if no line says anything. */
export function findError(log: string): LoggedError | undefined {
  const last = log
    .split('\n')
    .map(plainLine)
    .findLast((line) => /[\p{L}\p{N}]/u.test(line));
  return last === undefined ? undefined : { kind: 'LastLines', text: last.trim().slice(0, 500) };
}
