import { nameOf, type ReplicaRef } from '../cluster/replica-filter.ts';
import { type Span, type Style, styled } from '../terminal/line.ts';
import type { Output } from '../terminal/output.ts';
import { oneLine } from '../terminal/text.ts';
import type { LogEntry } from './entries.ts';

export interface LogMergerOptions {
  readonly prefix: boolean;
  readonly timestamps?: boolean | undefined;
}

const STYLES: readonly Style[] = ['cyan', 'green', 'magenta', 'yellow', 'blue'];
const LINES_PER_WRITE = 1000;

/** Gathers the entries of many replicas, and prints them in order of time. */
export class LogMerger {
  /** Called when entries have been added, and so are ready to flush. */
  onAdd: (() => void) | undefined;
  readonly #output: Output;
  readonly #options: LogMergerOptions;
  readonly #styles = new Map<string, Style | undefined>();
  #width = 0;
  #buffered: { readonly name: string; readonly entry: LogEntry }[] = [];
  #printing = Promise.resolve();

  constructor(output: Output, options: LogMergerOptions) {
    this.#output = output;
    this.#options = options;
  }

  get size(): number {
    return this.#buffered.length;
  }

  add(replica: ReplicaRef, entries: readonly LogEntry[]): void {
    const name = oneLine(nameOf(replica));
    if (!this.#styles.has(name)) this.#styles.set(name, STYLES[this.#styles.size % STYLES.length]);
    this.#width = Math.max(this.#width, name.length);
    for (const entry of entries) this.#buffered.push({ name, entry });
    this.onAdd?.();
  }

  /** Prints the entries added so far, and resolves once they have been written. */
  flush(): Promise<void> {
    const buffered = this.#buffered.sort((a, b) => Number(a.entry.time - b.entry.time));
    this.#buffered = [];
    return (this.#printing = this.#printing.then(async () => {
      for (let at = 0; at < buffered.length; at += LINES_PER_WRITE) {
        const batch = buffered.slice(at, at + LINES_PER_WRITE);
        await this.#output.stream(batch.map(({ name, entry }) => this.#line(name, entry)));
      }
    }));
  }

  #line(name: string, { stamp, text }: LogEntry): Span[] {
    const { prefix, timestamps } = this.#options;
    return [
      ...(prefix ? [styled(this.#styles.get(name), `${name.padEnd(this.#width)} | `)] : []),
      ...(timestamps && stamp ? [styled('dim', `${stamp} `)] : []),
      text,
    ];
  }
}
