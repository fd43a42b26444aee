import { Properties, type PropertyNode } from 'properties-file/parser';

/** As Uniffle reads a Java properties file: the last of a repeated key counts, and values are trimmed. */
export function readProperties(text: string): ReadonlyMap<string, string> {
  return new Map([...effective(text)].map(([key, { value }]) => [key, value.trim()]));
}

/** The file with these values. Only the lines of a key that has another value change, and a missing key goes last. */
export function withProperties(text: string, settings: Readonly<Record<string, string>>): string {
  const nodes = effective(text);
  const lines = text.match(/[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+/g) ?? [];
  const added: string[] = [];
  for (const [key, value] of Object.entries(settings)) {
    const node = nodes.get(key);
    if (!node) added.push(`${key} ${escape(value)}`);
    else if (node.value.trim() !== value.trim()) rewrite(lines, node, value);
  }
  return append(lines.join(''), added);
}

function effective(text: string): Map<string, PropertyNode> {
  // The library skips a byte order mark, but Java reads it as part of the first key.
  const nodes = new Properties(text.replace(/^\ufeff/, '?')).getProperties();
  return new Map(nodes.map((node) => [node.key, node]));
}

/** Lines are emptied rather than removed, so that the numbers of later ones hold. */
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

/** Less than the library escapes: `host\:port` would be right, but would puzzle people and scripts. */
function escape(value: string): string {
  return value.replace(/^[ =:]|[^ -~]|\\/g, (character) =>
    /[ -~]/.test(character)
      ? `\\${character}`
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
