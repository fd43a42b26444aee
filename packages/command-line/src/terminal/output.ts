import type { Host, Sink } from '../host.ts';
import { type DataFormat, formatData } from './data.ts';
import { type Line, renderLine, styled } from './line.ts';
import { oneLine, printable } from './text.ts';

const CLEAR_LINE = '\r\x1b[K';

/** All output goes through this class, which removes control characters from it. */
export class Output {
  readonly #host: Pick<Host, 'env' | 'stdout' | 'stderr'>;
  readonly #warned = new Set<string>();
  #progress = '';
  #isLineOpen = false;

  constructor(host: Pick<Host, 'env' | 'stdout' | 'stderr'>) {
    this.#host = host;
  }

  /** Infinite in a pipe, where nothing should be wrapped. */
  get width(): number {
    const { isTTY, columns } = this.#host.stdout;
    return (isTTY && columns) || Infinity;
  }

  /** Whether `progress` rewrites one line, and so may be called for every tick of a clock. */
  get rewritesProgress(): boolean {
    return this.#isTerminal(this.#host.stderr);
  }

  print(lines: readonly Line[]): void {
    if (lines.length > 0) this.#write(this.#host.stdout, this.#render(this.#host.stdout, lines));
  }

  /**
   * Like `print`, for output of unbounded size. It resolves once the lines have been written, which gives
   * backpressure.
   */
  async stream(lines: readonly Line[]): Promise<void> {
    if (lines.length === 0) return;
    const { stdout } = this.#host;
    await new Promise<void>((done) => this.#write(stdout, this.#render(stdout, lines), () => done()));
  }

  /** Prints text as it is, adding no newline. */
  text(text: string): void {
    this.#write(this.#host.stdout, printable(text));
  }

  data(value: unknown, format: DataFormat): void {
    this.#write(this.#host.stdout, formatData(value, format));
  }

  /** For people, on stderr, so that it stays out of a pipe. */
  note(...lines: readonly Line[]): void {
    this.#write(this.#host.stderr, this.#render(this.#host.stderr, lines));
  }

  /** Each warning is given once. */
  warn(message: string): void {
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.note([styled('yellow', 'warning:'), ` ${oneLine(message)}`]);
  }

  error(message: string): void {
    this.note([styled('red', 'error:'), ` ${oneLine(message)}`]);
  }

  /** One line that a terminal rewrites in place. A file gets a line for each change. */
  progress(message: string): void {
    const { stderr } = this.#host;
    const text = oneLine(message);
    if (this.rewritesProgress) {
      // A line that wraps can no longer be cleared.
      stderr.write(CLEAR_LINE + text.slice(0, (stderr.columns || 80) - 1));
      this.#isLineOpen = true;
    } else if (text !== this.#progress) this.note(text);
    this.#progress = text;
  }

  endProgress(): void {
    if (this.#isLineOpen) this.#host.stderr.write(CLEAR_LINE);
    this.#isLineOpen = false;
  }

  #write(sink: Sink, text: string, done?: () => void): void {
    this.endProgress();
    sink.write(text, done);
  }

  #render(sink: Sink, lines: readonly Line[]): string {
    const inColour = this.#isTerminal(sink) && !this.#host.env.NO_COLOR;
    return lines.map((line) => `${renderLine(line, inColour)}\n`).join('');
  }

  #isTerminal({ isTTY = false }: Sink): boolean {
    return isTTY && this.#host.env.TERM !== 'dumb';
  }
}
