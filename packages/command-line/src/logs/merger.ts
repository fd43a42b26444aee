import type { Replica } from '../cluster/replica.ts';
import { type Span, type Tone, toned } from '../terminal/line.ts';
import type { Output } from '../terminal/output.ts';
import { oneLine } from '../terminal/text.ts';
import type { Entry } from './entries.ts';

export interface MergerOptions {
  readonly prefix: boolean;
  readonly timestamps?: boolean | undefined;
}

const TONES: readonly Tone[] = ['cyan', 'green', 'magenta', 'yellow', 'blue'];
const LINES_PER_WRITE = 1000;

/** Gathers the entries of many replicas, and prints them in order of time. */
export class Merger {
  /** Hears that there is something to flush. */
  onAdd: (() => void) | undefined;
  readonly #output: Output;
  readonly #options: MergerOptions;
  readonly #tones = new Map<string, Tone | undefined>();
  #width = 0;
  #held: { readonly name: string; readonly entry: Entry }[] = [];
  #printing = Promise.resolve();

  constructor(output: Output, options: MergerOptions) {
    this.#output = output;
    this.#options = options;
  }

  get size(): number {
    return this.#held.length;
  }

  add({ type, index }: Replica, entries: readonly Entry[]): void {
    const name = oneLine(`${type}-${index}`);
    if (!this.#tones.has(name)) this.#tones.set(name, TONES[this.#tones.size % TONES.length]);
    this.#width = Math.max(this.#width, name.length);
    for (const entry of entries) this.#held.push({ name, entry });
    this.onAdd?.();
  }

  /** Resolves once the reader has taken all that was added. */
  flush(): Promise<void> {
    const held = this.#held.sort((a, b) => Number(a.entry.time - b.entry.time));
    this.#held = [];
    return (this.#printing = this.#printing.then(async () => {
      for (let at = 0; at < held.length; at += LINES_PER_WRITE) {
        const batch = held.slice(at, at + LINES_PER_WRITE);
        await this.#output.stream(batch.map(({ name, entry }) => this.#line(name, entry)));
      }
    }));
  }

  #line(name: string, { stamp, text }: Entry): Span[] {
    const { prefix, timestamps } = this.#options;
    return [
      ...(prefix ? [toned(this.#tones.get(name), `${name.padEnd(this.#width)} | `)] : []),
      ...(timestamps && stamp ? [toned('dim', `${stamp} `)] : []),
      text,
    ];
  }
}
