// kubectl's JSONPath is older than RFC 9535, and spells keys and filters differently. So each step of a path is
// rewritten into the standard's syntax, and a library that runs no code evaluates it.
import { type JsonValue, query } from 'jsonpath-rfc9535';
import { CommandError } from '../exit.ts';

/** Gives the values that a path selects in a value. A key that is missing selects nothing. */
export type Path = (value: JsonValue) => JsonValue[];

/** A string in either kind of quotes, as the source of a regular expression. */
export const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;

const STEP = new RegExp(
  String.raw`(\.\.?)((?:\\.|[^\\.,[\]$@{}\s])*)|\[\?\(((?:${QUOTED}|[^"')])*)\)\]|\[((?:${QUOTED}|[^"'\]])*)\]`,
  'gy',
);
const COMPARISON = new RegExp(String.raw`^((?:${QUOTED}|[^"'!<>=])+)(==|!=|<=|>=|<|>)(.+)$`, 's');
const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/** Throws `SyntaxError`. */
export function parsePath(text: string): Path {
  const steps = stepsOf(text);
  try {
    for (const segments of steps.flat()) query([], `$${segments}`);
  } catch {
    throw new SyntaxError(`'${text}' has an index, a slice or a filter that cannot be read`);
  }
  // kubectl gives all matches of a union's first member before any of the second, whereas the standard interleaves them.
  return (value) =>
    steps.reduce((values, union) => union.flatMap((segments) => select(values, segments)), [value]);
}

/** The text of a quoted string. */
export function unquote(quoted: string): string {
  return quoted
    .slice(1, -1)
    .replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/g, (_, escape: string) =>
      escape.length > 1 ? String.fromCharCode(parseInt(escape.slice(1), 16)) : (ESCAPES[escape] ?? escape),
    );
}

function select(values: JsonValue[], segments: string): JsonValue[] {
  // Scripts rely on `.items[0]` failing for an empty list, as it does in kubectl. In the standard it selects nothing.
  const index = /^\[(-?\d+)\]$/.exec(segments)?.[1];
  for (const list of values) {
    if (index !== undefined && Array.isArray(list) && list.at(Number(index)) === undefined)
      throw new CommandError(`jsonpath: array index out of bounds: index ${index}, length ${list.length}`);
  }
  return query(values, `$[*]${segments}`);
}

/** Each step is a union of one or more members, written as segments of RFC 9535. */
function stepsOf(text: string): string[][] {
  const path = text.trim().replace(/^[$@]/, '');
  const matches = [...path.matchAll(STEP)];
  const rest = path.slice(matches.reduce((length, [whole]) => length + whole.length, 0));
  if (rest) throw new SyntaxError(`'${rest}' is not a path such as .metadata.name`);
  let descent = '';
  return matches.flatMap(([, dots, key, filter, union = '']) => {
    if (dots === '..') descent = '..';
    if (key === '') return [];
    const members = key ? [keySegment(key)] : filter ? [filterSegment(filter)] : unionMembers(union);
    const step = members.map((member) => descent + member);
    descent = '';
    return [step];
  });
}

function keySegment(key: string): string {
  return key === '*' ? '[*]' : `[${JSON.stringify(key.replace(/\\(.)/g, '$1'))}]`;
}

/** In kubectl a quoted member is itself a path, as in `['metadata.name','status.phase']`. */
function unionMembers(union: string): string[] {
  return union
    .split(',')
    .map((member) => member.trim())
    .map((member) => (/^(['"]).*\1$/.test(member) ? segmentsOf(`.${member.slice(1, -1)}`) : `[${member}]`));
}

function filterSegment(filter: string): string {
  const [, left = filter, operator, right = ''] = COMPARISON.exec(filter) ?? [];
  const field = operand(left);
  // kubectl leaves out an item that lacks the field, even for `!=`. The standard would select it.
  const exists = field.startsWith('@') ? `${field} && ` : '';
  return operator ? `[?${exists}${field} ${operator} ${operand(right)}]` : `[?${field}]`;
}

function operand(text: string): string {
  const word = text.trim();
  if (new RegExp(`^(?:${QUOTED})$`).test(word)) return JSON.stringify(unquote(word));
  return /^(true|false|null|-?[\d.]+)$/.test(word) ? word : `@${segmentsOf(word)}`;
}

const segmentsOf = (path: string): string => stepsOf(path).flat().join('');
