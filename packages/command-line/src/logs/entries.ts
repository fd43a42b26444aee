export interface Entry {
  /** Nanoseconds since the epoch. */
  readonly time: bigint;
  /** As the kubelet wrote it. */
  readonly stamp: string;
  readonly text: string;
}

/** A program that never ends its line must not fill our memory. */
const LONGEST_LINE = 256 * 1024;
const STAMPED = /^((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)) ?/;

/** Cuts a log with timestamps into entries, a chunk's worth at a time. */
export async function* entriesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Entry[]> {
  const decoder = new TextDecoder();
  let rest = '';
  let last: Entry = { time: 0n, stamp: '', text: '' };
  const parse = (line: string): Entry => (last = entryOf(line, last));
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n');
    rest = (lines.at(-1)?.length ?? 0) > LONGEST_LINE ? '' : (lines.pop() ?? '');
    yield lines.map(parse);
  }
  if (rest) yield [parse(rest)];
}

/** A line without a time, such as the kubelet's own complaint, stays behind the one before it. */
function entryOf(line: string, before: Entry): Entry {
  const [whole = '', stamp = '', seconds, fraction = '', zone] = STAMPED.exec(line) ?? [];
  const ms = Date.parse(`${seconds}${zone}`);
  if (Number.isNaN(ms)) return { ...before, text: lastDrawn(line) };
  const time = BigInt(ms) * 1_000_000n + BigInt(fraction.padEnd(9, '0'));
  return { time, stamp, text: lastDrawn(line.slice(whole.length)) };
}

/** A progress bar draws itself again after each carriage return. */
const lastDrawn = (text: string): string => text.split('\r').findLast((part) => part !== '') ?? '';

/** How far one log has been read. The server resumes only at a whole second, so the overlap is dropped here. */
export class Cursor {
  #time = 0n;
  #seenAtTime = 0;

  get sinceTime(): string | undefined {
    return this.#time > 0n ? new Date(Number(this.#time / 1_000_000_000n) * 1000).toISOString() : undefined;
  }

  /** A filter for one connection's entries. */
  resume(): (entry: Entry) => boolean {
    let repeats = this.#seenAtTime;
    let isPast = this.#time === 0n;
    return ({ time }) => {
      // Stdout and stderr are stamped apart, so an older time is a repeat only at the start.
      isPast ||= time > this.#time || (time === this.#time && repeats-- <= 0);
      if (isPast && time >= this.#time) {
        this.#seenAtTime = time === this.#time ? this.#seenAtTime + 1 : 1;
        this.#time = time;
      }
      return isPast;
    };
  }
}
