/** The part of a log that explains why a process failed. */
export interface LoggedError {
  /**
   * - `Exception`: an uncaught exception, or an error in the set-up of SSH.
   * - `OutOfGpuMemory`: an accelerator had no memory left.
   * - `PeerFailure`: a collective or a connection failed or timed out. That is often a consequence of another rank's failure.
   * - `Signal`: a signal ended the process.
   * - `LastLines`: nothing was recognised, and `text` is the last lines that say something.
   */
  readonly kind: 'Exception' | 'OutOfGpuMemory' | 'PeerFailure' | 'Signal' | 'LastLines';
  /** One line of at most 500 characters, with no control characters. */
  readonly text: string;
  /** The rank of the process, as the framework counts them. */
  readonly rank?: number | undefined;
  /** Where it happened in the user's own code, or else in a library. At most 300 characters. */
  readonly file?: string | undefined;
  readonly line?: number | undefined;
}

/** What is known of the process that wrote a log: that it still runs, or its exit code. */
export type ProcessState = 'running' | { readonly exitCode: number };

/** Such as `ValueError: no data (rank 1, /app/train.py:11)`. */
export function describeError({ text, rank, file, line }: Omit<LoggedError, 'kind'>): string {
  const place = [
    ...(rank === undefined ? [] : [`rank ${rank}`]),
    ...(file === undefined ? [] : [line === undefined ? file : `${file}:${line}`]),
  ];
  return place.length > 0 ? `${text} (${place.join(', ')})` : text;
}

/** Whether a process failed by itself. Its last lines may be anything, and a lost peer is another's failure. */
export function isOwnError(error: { readonly kind: string } | undefined): boolean {
  return error !== undefined && error.kind !== 'LastLines' && error.kind !== 'PeerFailure';
}
