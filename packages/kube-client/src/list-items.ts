const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
/** Takes the place of each item in the envelope, which so stays valid JSON. */
const PLACEHOLDER = Buffer.from('0');

/**
 * Cuts the objects out of a list's JSON as its bytes arrive, as `LineSplitter` cuts a watch into events. It only counts
 * brackets. `JSON.parse` still reads every byte, in an item or in the envelope, and so notices whatever is malformed.
 * A streaming parser that is written in JavaScript would take several times as long.
 */
export class ItemSplitter {
  readonly #envelope: Buffer[] = [];
  #item: Buffer[] | undefined;
  #depth = 0;
  /** Whether the value of the list's present field is an array. `items` is the only such field. */
  #isInArray = false;
  #isInString = false;
  /** 1 if the last chunk ended with a backslash in a string, so that the next begins with an escaped byte. */
  #skip = 0;

  /** The list without its items. */
  get envelope(): string {
    return Buffer.concat(this.#envelope).toString();
  }

  /** Gives the items that end in this chunk. */
  push(chunk: Buffer): string[] {
    const items: string[] = [];
    let start = 0;
    for (let at = this.#nextBracket(chunk, this.#skip); at >= 0; at = this.#nextBracket(chunk, at + 1)) {
      const byte = chunk[at];
      const opens = byte === OPEN_OBJECT || byte === OPEN_ARRAY;
      this.#depth += opens ? 1 : -1;
      if (opens && this.#depth === 2) this.#isInArray = byte === OPEN_ARRAY;
      else if (opens && this.#depth === 3 && this.#isInArray) {
        // A copy, since a view would keep the whole chunk in memory.
        this.#envelope.push(Buffer.concat([chunk.subarray(start, at), PLACEHOLDER]));
        this.#item = [];
        start = at;
      } else if (!opens && this.#depth === 2 && this.#item) {
        const last = chunk.subarray(start, at + 1);
        items.push((this.#item.length > 0 ? Buffer.concat([...this.#item, last]) : last).toString());
        this.#item = undefined;
        start = at + 1;
      }
    }
    if (this.#item) this.#item.push(chunk.subarray(start));
    else this.#envelope.push(Buffer.from(chunk.subarray(start)));
    return items;
  }

  /** The position of the next bracket that is not in a string, or -1. */
  #nextBracket(chunk: Buffer, from: number): number {
    let isInString = this.#isInString;
    let at = from;
    for (const { length } = chunk; at < length; at += 1) {
      const byte = chunk[at];
      if (byte === QUOTE) isInString = !isInString;
      else if (isInString) at += byte === BACKSLASH ? 1 : 0;
      else if (byte === OPEN_OBJECT || byte === CLOSE_OBJECT || byte === OPEN_ARRAY || byte === CLOSE_ARRAY)
        break;
    }
    this.#isInString = isInString;
    this.#skip = Math.max(0, at - chunk.length);
    return at < chunk.length ? at : -1;
  }
}
