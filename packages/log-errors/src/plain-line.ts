import { head } from './truncate.ts';

const MAX_LINE_LENGTH = 2000;
/** Colours can make a line several times as long as the text that it shows. */
const MAX_RAW_LENGTH = 8 * MAX_LINE_LENGTH;

// Control sequences, control strings such as a window title, and other escapes. The end of each is optional, so a match
// that has begun cannot fail and be tried again.
const ESCAPES =
  // eslint-disable-next-line no-control-regex
  /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c]*[\x07\x9c]?|\x1b[ -/]*[0-~]?/g;
const NOT_PRINTABLE_ASCII = /[^ -~]/;

/**
 * What a terminal would be left showing of one line of a log, with no control character but tabs.
 * The result is well-formed UTF-16 of at most 2,000 code units.
 */
export function plainLine(line: string): string {
  // A progress bar redraws itself after each carriage return, so the last part that shows anything is what remains.
  for (let end = line.length; end > 0;) {
    const start = line.lastIndexOf('\r', end - 1) + 1;
    const shown = printable(line.slice(start, Math.min(end, start + MAX_RAW_LENGTH)));
    if (shown.trim() !== '') return shown;
    end = start - 1;
  }
  return '';
}

function printable(raw: string): string {
  if (!NOT_PRINTABLE_ASCII.test(raw)) return raw.slice(0, MAX_LINE_LENGTH);
  // Lone surrogates go first, because removing what lies between two of them would join them into a new character.
  const text = raw
    .replace(/[\p{Cs}\p{Noncharacter_Code_Point}]/gu, '\ufffd')
    .replace(ESCAPES, '')
    .replace(/\p{Cf}/gu, '')
    .replace(/[^\P{Cc}\t]|[\p{Zl}\p{Zp}]/gu, ' ');
  return head(text, MAX_LINE_LENGTH);
}
