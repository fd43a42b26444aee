import { stripVTControlCharacters } from 'node:util';

const MAX_LINE_LENGTH = 2000;

/** What a terminal would be left showing of one line of a log, with no control character but tabs. */
export function plainLine(line: string): string {
  const lastDrawn = line.split('\r').findLast((part) => part.trim() !== '') ?? '';
  return stripVTControlCharacters(lastDrawn.slice(0, MAX_LINE_LENGTH)).replace(/[^\P{Cc}\t]/gu, ' ');
}
