export const ExitCode = {
  ok: 0,
  /** The command could not do its work: bad usage, no cluster, a missing RBAC permission, or a refused request. */
  error: 1,
  /** The command worked, but what it found is bad, such as a failed job or an invalid manifest. */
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
