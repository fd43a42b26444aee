import type { LoggedError } from './logged-error.ts';

/** Text that is equal for two occurrences of the same error, whichever rank, host and time they come from. */
export function errorSignature({ kind, text, file, line }: LoggedError): string {
  return [kind, file, line, text].join('\n');
}
