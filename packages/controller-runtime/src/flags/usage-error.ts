/** The command line is wrong. The message is one line, fit to show as it is. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}
