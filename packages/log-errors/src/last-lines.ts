import { MAX_TEXT_LENGTH } from './bounded.ts';

const MAX_LINES = 3;
const SEPARATOR = ' | ';

/** The last line, after as many of the two before it as fit in an error's text. */
export function joinLastLines(lines: readonly string[]): string {
  const kept = lines.slice(-MAX_LINES).map((line) => line.trim().replace(/\s+/g, ' '));
  while (kept.length > 1 && kept.join(SEPARATOR).length > MAX_TEXT_LENGTH) kept.shift();
  return kept.join(SEPARATOR);
}
