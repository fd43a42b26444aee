import type { LogLine } from './log-lines.ts';
import type { LoggedError } from './logged-error.ts';

/** How surely an error ended its process, going by its own lines alone. */
export type Fatality = 'certain' | 'likely' | 'unlikely';

interface Recognised {
  /** The lines that the finding accounts for. They are not the program's ordinary output. */
  readonly lines: readonly LogLine[];
}

/** An error that a process printed. */
export interface ErrorFinding extends Recognised, LoggedError {
  readonly type: 'error';
  readonly kind: Exclude<LoggedError['kind'], 'Signal' | 'LastLines'>;
  readonly fatality: Fatality;
}

/** How a process ended, according to its launcher, its shell or its own signal handler. */
export interface ExitFinding extends Recognised, Omit<LoggedError, 'kind'> {
  readonly type: 'exit';
  /** The signal, such as `SIGSEGV`, unless it only asked the process to stop. */
  readonly signal?: string | undefined;
}

/** Lines that explain nothing, such as a launcher's own traceback. */
export interface IgnoredFinding extends Recognised {
  readonly type: 'ignored';
  /** Whether they show that the launcher had stopped all its processes by then. */
  readonly endsAttempt?: boolean;
}

export type Finding = ErrorFinding | ExitFinding | IgnoredFinding;

/** Reads the lines of one source, so that the lines of ranks with prefixes do not interleave. It takes linear time. */
export type Recogniser = (lines: readonly LogLine[]) => Finding[];

/** The index of the finding's last line. */
export function endOf({ lines }: Finding): number {
  return lines.at(-1)?.index ?? 0;
}
