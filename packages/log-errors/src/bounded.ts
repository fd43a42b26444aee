import type { LoggedError } from './logged-error.ts';
import { truncateEnd, truncateStart } from './truncate.ts';

export const MAX_TEXT_LENGTH = 500;
const MAX_FILE_LENGTH = 300;

/**
 * The error within the bounds that `LoggedError` states, and with no other members. Its text comes from plain lines, whose
 * only control character is the tab. Ranks and line numbers are read from at most nine digits, so they fit in an int32.
 */
export function bounded({ kind, text, rank, file, line }: LoggedError): LoggedError {
  return {
    kind,
    text: truncateEnd(text.trim().replace(/\s+/g, ' '), MAX_TEXT_LENGTH),
    ...(rank !== undefined && { rank }),
    ...(file !== undefined && { file: truncateStart(file.replaceAll('\t', ' '), MAX_FILE_LENGTH), line }),
  };
}
