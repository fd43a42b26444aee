const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. Each byte is scanned once, and text is decoded only a whole line at a time. */
export class LineSplitter {
  readonly #maxBytes: number;
  readonly #tooLong: () => Error;
  #parts: Buffer[] = [];
  #pendingBytes = 0;

  constructor(maxBytes: number, tooLong: () => Error) {
    this.#maxBytes = maxBytes;
    this.#tooLong = tooLong;
  }

  /** Whether a line has begun and not ended. */
  get midLine(): boolean {
    return this.#pendingBytes > 0;
  }

  *push(chunk: Buffer): Generator<string> {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      this.#pendingBytes += end - start;
      if (this.#pendingBytes > this.#maxBytes) throw this.#tooLong();
      if (newline < 0) {
        this.#parts.push(chunk.subarray(start));
        return;
      }
      const line =
        this.#parts.length === 0
          ? chunk.toString('utf8', start, end)
          : Buffer.concat([...this.#parts, chunk.subarray(start, end)]).toString();
      this.#parts = [];
      this.#pendingBytes = 0;
      start = end + 1;
      yield line;
    }
  }
}
