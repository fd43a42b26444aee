// The log of a container that restarts in place. One run of it holds several attempts, which the wrapper's lines divide.
// A crash ends the run, and the next run only says that it waits, so the error is then in the previous run's log.

import { hasStatus } from '@muster/kube-client';
import { parseWrapperLine } from '@muster/log-errors';
import type { ContainerRun } from '../cluster/replica.ts';
import type { LogEntry } from './entries.ts';

export const CRASHED_RUN_LOST = 'the node no longer has the log of the run that crashed';

/** Reads the log of the container's latest run, or of the one before. */
export type ReadRun = (previous: boolean) => AsyncIterable<LogEntry[]>;

/** Whether the wrapper wrote this because no process of the attempt is left. It repeats such a line while it waits. */
function isEnding({ text }: LogEntry): boolean {
  const event = parseWrapperLine(text)?.event;
  return event === 'Stopped' || event === 'Failed';
}

/** Returns a filter for one log's entries, which drops each line that only says again that an attempt has ended. */
export function withoutRepeats(): (entry: LogEntry) => boolean {
  let ended: number | undefined;
  return (entry) => {
    const before = ended;
    ended = isEnding(entry) ? parseWrapperLine(entry.text)?.attempt : undefined;
    return ended === undefined || ended !== before;
  };
}

/**
 * The log of the latest run. If that has only waited since a crash, it is the log of the run that crashed, and `onLost` is
 * called if the node no longer has that.
 */
export async function* latestEntries(
  read: ReadRun,
  { restarts }: ContainerRun,
  onLost: () => void,
): AsyncGenerator<LogEntry[]> {
  let waiting: LogEntry[] | undefined = restarts > 0 ? [] : undefined;
  for await (const entries of read(false)) {
    if (waiting && entries.every(isEnding)) waiting = waiting.concat(entries);
    else {
      yield waiting?.concat(entries) ?? entries;
      waiting = undefined;
    }
  }
  if (!waiting?.length) return;
  let isLost = true;
  // A wrapper that was told to stop has run that attempt itself, and `--tail` or `--since` has left out the rest.
  if (parseWrapperLine(waiting[0]?.text ?? '')?.event === 'Stopped') isLost = false;
  else
    for await (const entries of previousRun(read)) {
      isLost &&= entries.length === 0;
      yield entries;
    }
  if (isLost) onLost();
  else yield waiting;
}

/** The log of the previous run, if the node still has it, and then that of the latest. */
export async function* bothRuns(read: ReadRun): AsyncGenerator<LogEntry[]> {
  yield* previousRun(read);
  yield* read(false);
}

/** What the container wrote in one attempt, if the node still has it. `told` is the attempt in the pod's instruction. */
export async function* entriesOfAttempt(
  read: ReadRun,
  { restarts }: ContainerRun,
  attempt: number,
  told: number,
): AsyncGenerator<LogEntry[]> {
  const { hasRun, first } = yield* partOf(read(false), attempt, told);
  // A run's first line from the wrapper is about the attempt in which the run before it crashed.
  if (!hasRun && restarts > 0 && first >= attempt) yield* partOf(previousRun(read), attempt, first);
}

/**
 * Yields one attempt's entries, unless they only say that it has ended. A log that has been rotated begins in the middle
 * of the attempt that its first line from the wrapper ends, or with no such line in that of `otherwise`.
 */
async function* partOf(
  log: AsyncIterable<LogEntry[]>,
  attempt: number,
  otherwise: number,
): AsyncGenerator<LogEntry[], { readonly hasRun: boolean; readonly first: number }> {
  let unassigned: LogEntry[] = [];
  let [first, current]: (number | undefined)[] = [];
  let hasRun = false;
  for await (const entries of log) {
    let part: LogEntry[] = [];
    for (const entry of entries) {
      const line = parseWrapperLine(entry.text);
      if (line && first === undefined) {
        first = line.attempt;
        if (first === attempt && line.event !== 'Starts') part = unassigned;
        unassigned = [];
      }
      current = line?.attempt ?? current;
      if (current === undefined) unassigned.push(entry);
      else if (current === attempt && (hasRun || part.length > 0 || !isEnding(entry))) part.push(entry);
    }
    hasRun ||= part.length > 0;
    yield part;
  }
  const rest = otherwise === attempt ? unassigned : [];
  yield rest;
  return { hasRun: hasRun || rest.length > 0, first: first ?? otherwise };
}

/** Once the kubelet has removed that run, it answers with an error, or with a line of its own that has no timestamp. */
async function* previousRun(read: ReadRun): AsyncGenerator<LogEntry[]> {
  try {
    for await (const entries of read(true)) yield entries.filter(({ stamp }) => stamp !== '');
  } catch (error) {
    if (!hasStatus(error, 400)) throw error;
  }
}
