import { kindOf } from '../error-kind.ts';
import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const TERMINATE = /terminate called after throwing an instance of '([^']{1,200})'/;
const WHAT = /^ *what\(\): +(.+)/;
/** Other threads and ranks can write between the two lines. */
const MAX_LINES_TO_MESSAGE = 5;

/** An uncaught C++ exception, as libstdc++ reports it before it aborts. */
export function uncaughtCppExceptions(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap((line, at): Finding[] => {
    const name = TERMINATE.exec(line.text)?.[1];
    if (name === undefined) return [];
    const what = lines.slice(at + 1, at + 1 + MAX_LINES_TO_MESSAGE).find(({ text }) => WHAT.test(text));
    const text = what ? `${name}: ${WHAT.exec(what.text)?.[1]}` : `Uncaught C++ exception ${name}`;
    const found = { text, rank: line.rank, lines: what ? [line, what] : [line] };
    return [{ type: 'error', kind: kindOf(text), fatality: 'certain', ...found }];
  });
}
