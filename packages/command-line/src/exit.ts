export const ExitCode = {
  ok: 0,
  /** The command could not do its work: bad usage, no cluster, no right, or a refusal. */
  error: 1,
  /** The command worked, and the verdict is bad. */
  failed: 2,
  timedOut: 3,
  notFound: 4,
  interrupted: 130,
} as const;
export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];

/** Ends the command with one line on stderr. */
export class CommandError extends Error {
  override readonly name = 'CommandError';
  readonly exitCode: ExitCode;

  constructor(message: string, exitCode: ExitCode = ExitCode.error) {
    super(message);
    this.exitCode = exitCode;
  }
}
