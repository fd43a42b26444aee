import { splitTimestamp } from '@muster/kube-client';

export interface LogEntry {
  /** Nanoseconds since the epoch. */
  readonly time: bigint;
  /** The timestamp as the kubelet wrote it. */
  readonly stamp: string;
  readonly text: string;
}

/** A longer line is cut here, so that a program that never prints a newline cannot fill our memory. */
const MAX_LINE_LENGTH = 256 * 1024;

/** Parses a log that has timestamps, and yields the entries of each chunk. */
export async function* entriesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<LogEntry[]> {
  const decoder = new TextDecoder();
  let rest = '';
  let last: LogEntry = { time: 0n, stamp: '', text: '' };
  const parse = (line: string): LogEntry => (last = entryOf(line, last));
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n');
    rest = (lines.at(-1)?.length ?? 0) > MAX_LINE_LENGTH ? '' : (lines.pop() ?? '');
    yield lines.map(parse);
  }
  if (rest) yield [parse(rest)];
}

/** A line with no timestamp, such as an error from the kubelet itself, takes the time of the line before it. */
function entryOf(line: string, before: LogEntry): LogEntry {
  const { stamp, text } = splitTimestamp(line);
  if (stamp === '') return { ...before, text: lastDrawn(text) };
  const [fraction = '', digits = ''] = /\.(\d+)/.exec(stamp) ?? [];
  const time = BigInt(Date.parse(stamp.replace(fraction, ''))) * 1_000_000n + BigInt(digits.padEnd(9, '0'));
  return { time, stamp, text: lastDrawn(text) };
}

/** A progress bar redraws its line after each carriage return, so only the last part is kept. */
const lastDrawn = (text: string): string => text.split('\r').findLast((part) => part !== '') ?? '';

/** Applies `--since`, as milliseconds since the epoch, and `--tail` to entries that the API server has not selected. */
export function endOf(
  entries: readonly LogEntry[],
  since: number | undefined,
  tail: number | undefined,
): LogEntry[] {
  const from = BigInt(Math.floor(since ?? 0)) * 1_000_000n;
  const recent = entries.filter(({ time }) => time >= from);
  return tail === undefined || tail < 0 ? recent : recent.slice(Math.max(0, recent.length - tail));
}

/**
 * How far one log has been read. The API server resumes a log only from a whole second, so lines of that second come
 * again, and the cursor drops them.
 */
export class Cursor {
  #time = 0n;
  #seenAtTime = 0;

  get sinceTime(): string | undefined {
    return this.#time > 0n ? new Date(Number(this.#time / 1_000_000_000n) * 1000).toISOString() : undefined;
  }

  /** Returns a filter for one connection's entries, which is true for those that have not been seen yet. */
  resume(): (entry: LogEntry) => boolean {
    let repeats = this.#seenAtTime;
    let isPast = this.#time === 0n;
    return ({ time }) => {
      // Stdout and stderr get their timestamps separately, so times can go backwards within a log. An older time
      // therefore means a repeat only until the first new entry of this connection.
      isPast ||= time > this.#time || (time === this.#time && repeats-- <= 0);
      if (isPast && time >= this.#time) {
        this.#seenAtTime = time === this.#time ? this.#seenAtTime + 1 : 1;
        this.#time = time;
      }
      return isPast;
    };
  }
}
