/** The part of a writable stream that the commands use. */
export interface Sink {
  /** `done` is called once the text has been taken, or cannot be. */
  write(text: string, done?: () => void): unknown;
  readonly isTTY?: boolean | undefined;
  readonly columns?: number | undefined;
}

/** All that the commands know of the process. */
export interface Host {
  readonly version: string;
  /** Without the runtime and the script. */
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  /** A function, because opening it has effects on a terminal. */
  stdin(): AsyncIterable<Uint8Array | string>;
  readonly stdout: Sink;
  readonly stderr: Sink;
  /** Ends the command quietly: the user interrupted it, or its reader left. */
  readonly signal: AbortSignal;
}
