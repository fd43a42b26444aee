import type { JsonValue } from 'jsonpath-rfc9535';
import { escapeUnprintable, printable } from '../terminal/text.ts';
import { parsePath, type Path, QUOTED, unquote } from './path.ts';

/** Text to print, a path whose values are printed, or a range whose body is printed once for each value. */
type Part = string | { readonly path: Path; readonly body?: readonly Part[] };

/** What follows `-o jsonpath=`, in kubectl's syntax. */
export interface Template {
  readonly parts: readonly Part[];
}

const ACTION = new RegExp(String.raw`\{((?:${QUOTED}|\\.|[^}"'\\])*)\}`);
const LITERAL = new RegExp(`^(?:${QUOTED})$`);

/** Throws `SyntaxError`. */
export function parseTemplate(text: string): Template {
  const parts: Part[] = [];
  const openRanges: Part[][] = [];
  // Splitting at a pattern with one group gives text and actions by turns.
  for (const [at, piece] of text.split(ACTION).entries()) {
    const current = openRanges.at(-1) ?? parts;
    const action = piece.trim();
    if (at % 2 === 0) {
      if (piece.includes('{')) throw new SyntaxError('a { or a quote is not closed');
      current.push(piece);
    } else if (action === 'end') {
      if (!openRanges.pop()) throw new SyntaxError('{end} has no {range}');
    } else if (/^range\b/.test(action)) {
      const body: Part[] = [];
      current.push({ path: parsePath(action.slice('range'.length)), body });
      openRanges.push(body);
    } else current.push(LITERAL.test(action) ? unquote(action) : { path: parsePath(action) });
  }
  return { parts };
}

/** As in kubectl, no newline is added at the end. */
export function fillTemplate({ parts }: Template, value: unknown): string {
  return fill(parts, JSON.parse(JSON.stringify(value), withSortedKeys) as JsonValue);
}

function fill(parts: readonly Part[], value: JsonValue): string {
  return parts
    .map((part) => {
      if (typeof part === 'string') return part;
      const { path, body } = part;
      const found = path(value);
      return body ? found.map((each) => fill(body, each)).join('') : found.map(textOf).join(' ');
    })
    .join('');
}

function textOf(value: JsonValue): string {
  return typeof value === 'string' ? printable(value) : escapeUnprintable(JSON.stringify(value));
}

/** kubectl prints the keys of an object in order. */
function withSortedKeys(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
