const MAX_QUOTE_LENGTH = 600;
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Text from a user or a container, shortened and put on one line. */
export function quoted(text: string | undefined): string {
  const line = (text ?? '').replace(/\s+/g, ' ').trim();
  return line.length > MAX_QUOTE_LENGTH ? `${line.slice(0, MAX_QUOTE_LENGTH)}...` : line;
}

export const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);

export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function ago(time: string | undefined, now: number): string {
  const then = Date.parse(time ?? '');
  return Number.isNaN(then) ? 'at an unknown time' : `${span(now - then)} ago`;
}

/** Drops the candidates that are false, undefined or empty. */
export function lines(...candidates: readonly (string | false | undefined)[]): string[] {
  return candidates.filter((line): line is string => !!line);
}
