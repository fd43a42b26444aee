// Terminal escape sequences. Node's `stripVTControlCharacters` is not used, because it also removes the plain text
// between a sequence and a later bell.
const SEQUENCE =
  // eslint-disable-next-line no-control-regex
  /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]/g;
// Control characters, and the marks that reorder text.
const UNPRINTABLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

/**
 * Removes escape sequences and control characters, except tabs and newlines. Logs, messages and names are written by
 * others, and must not be able to control the terminal.
 */
export function printable(text: string): string {
  return text.replace(SEQUENCE, '').replace(UNPRINTABLE, '');
}

/**
 * Like `printable`, on one line. In a cell or a sentence, text after a line break could be mistaken for our own
 * output.
 */
export function oneLine(text: string): string {
  return printable(text.replace(/[\t\n\r]+/g, ' ')).trim();
}

/** Escapes what JSON and YAML serializers leave unescaped inside quotes: DEL, C1 controls and bidirectional marks. */
export function escapeUnprintable(quoted: string): string {
  return quoted.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** `a, b and 7 more`. */
export function someOf(names: readonly string[], most: number, total = names.length): string {
  const shown = names.slice(0, most);
  const parts = total > shown.length ? [...shown, `${total - shown.length} more`] : shown;
  return parts.length < 2 ? parts.join('') : `${parts.slice(0, -1).join(', ')} and ${parts.at(-1)}`;
}

/** Breaks at spaces only, so that a name or a URL can still be copied. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let rest = text;
  while (rest.length > width) {
    const before = rest.lastIndexOf(' ', width);
    const at = before > 0 ? before : rest.indexOf(' ', width);
    if (at < 0) break;
    lines.push(rest.slice(0, at));
    rest = rest.slice(at + 1);
  }
  return [...lines, rest];
}
