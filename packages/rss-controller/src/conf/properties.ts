import { Properties, type PropertyNode } from 'properties-file/parser';

/**
 * As Uniffle reads a Java properties file: the last of a repeated key counts, and values are trimmed.
 * `undefined` if Java refuses the file, which it does only for a `\u` without four hex digits.
 */
export function readProperties(text: string): ReadonlyMap<string, string> | undefined {
  const nodes = effective(text);
  return nodes && new Map([...nodes].map(([key, { value }]) => [key, trim(value)]));
}

/**
 * A setting of the type long, or `undefined` if Uniffle would refuse its value. Uniffle reads each of them as it reads a
 * size, so a time of `10m` is 10,485,760 ms and not ten minutes.
 */
export function longIn(
  properties: ReadonlyMap<string, string>,
  key: string,
  fallback: number,
): number | undefined {
  const text = properties.get(key);
  if (text === undefined) return fallback;
  const [, digits, prefix] = /^\+?(\d{1,19})(?:b|([kmgtp])b?)?$/.exec(text.trim().toLowerCase()) ?? [];
  return digits === undefined
    ? undefined
    : Number(digits) * 1024 ** (prefix ? 'kmgtp'.indexOf(prefix) + 1 : 0);
}

/** The file with these values. Only the lines of a key that has another value change, and a missing key goes last. */
export function withProperties(text: string, settings: Readonly<Record<string, string>>): string {
  const nodes = effective(text);
  if (!nodes) return text;
  const lines = text.match(/[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+/g) ?? [];
  const added: string[] = [];
  for (const [key, value] of Object.entries(settings)) {
    const node = nodes.get(key);
    if (!node) added.push(`${key} ${escape(value)}`);
    else if (trim(node.value) !== trim(value)) rewrite(lines, node, value);
  }
  return append(lines.join(''), added);
}

function effective(text: string): Map<string, PropertyNode> | undefined {
  try {
    // The library skips a byte order mark, but Java reads it as part of the first key.
    const nodes = new Properties(text.replace(/^\ufeff/, '\\\ufeff')).getProperties();
    return new Map(nodes.map((node) => [node.key, node]));
  } catch {
    return undefined;
  }
}

/** Trims as Java does. A no-break space is not trimmed, so a port that ends in one is invalid and must be rewritten. */
function trim(value: string): string {
  return /[^\0- ](?:.*[^\0- ])?/s.exec(value)?.[0] ?? '';
}

/** Replaced lines are emptied and not removed, so that the line numbers of later properties stay valid. */
function rewrite(lines: string[], node: PropertyNode, value: string): void {
  const { startingLineNumber: first, endingLineNumber: last } = node;
  const separator = `${node.separatorLeading}${node.separatorChar ?? ''}${node.separatorTrailing}` || ' ';
  const ending = /[\r\n]*$/.exec(lines[last - 1] ?? '')?.[0] ?? '';
  lines.fill('', first - 1, last);
  lines[first - 1] = `${node.leadingWhitespace}${node.key}${separator}${escape(value)}${ending}`;
}

function append(text: string, added: readonly string[]): string {
  if (added.length === 0) return text;
  const newline = /\r\n|\r|\n/.exec(text)?.[0] ?? '\n';
  const ending = /(\r\n|\r|\n)$/.exec(text.slice(-2))?.[0];
  const body = text.slice(0, text.length - (ending?.length ?? 0));
  // A backslash at the very end would join our first line to the user's last. An empty line stops it.
  const gap = (ending ?? newline).repeat(body.endsWith('\\') ? 2 : 1);
  return `${text === '' ? '' : body + gap}${added.join(newline)}${ending ?? ''}`;
}

/**
 * Escapes only what has to be. The library would write `host\:port`, which is valid but confuses people and scripts.
 */
function escape(value: string): string {
  return value.replace(/^[ =:]|[^ -~]|\\/g, (character) =>
    /[ -~]/.test(character)
      ? `\\${character}`
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
