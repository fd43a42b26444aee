const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. Each byte is scanned once, and text is decoded only a whole line at a time. */
export class LineSplitter {
  readonly #longest: number;
  readonly #tooLong: () => Error;
  #parts: Buffer[] = [];
  #held = 0;

  constructor(longest: number, tooLong: () => Error) {
    this.#longest = longest;
    this.#tooLong = tooLong;
  }

  /** Whether a line has begun and not ended. */
  get midLine(): boolean {
    return this.#held > 0;
  }

  *push(chunk: Buffer): Generator<string> {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      this.#held += end - start;
      if (this.#held > this.#longest) throw this.#tooLong();
      if (newline < 0) {
        this.#parts.push(chunk.subarray(start));
        return;
      }
      const line =
        this.#parts.length === 0
          ? chunk.toString('utf8', start, end)
          : Buffer.concat([...this.#parts, chunk.subarray(start, end)]).toString();
      this.#parts = [];
      this.#held = 0;
      start = end + 1;
      yield line;
    }
  }
}
