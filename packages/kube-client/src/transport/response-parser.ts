/** The headers that the client acts on. Repeated ones are joined with commas. */
export type Headers = Partial<
  Record<
    'connection' | 'content-encoding' | 'content-length' | 'retry-after' | 'transfer-encoding' | 'warning',
    string
  >
>;

export interface Head {
  readonly status: number;
  readonly headers: Headers;
}

export interface ResponseSink {
  opened(head: Head): void;
  received(chunk: Buffer): void;
  /** `isReusable` says whether the connection may carry another request. */
  ended(isReusable: boolean): void;
}

type State = 'head' | 'sized' | 'until-close' | 'chunk-size' | 'chunk' | 'chunk-end' | 'trailer' | 'done';

const STATUS_LINE = /^HTTP\/1\.([01]) (\d{3})(?: |\r|$)/;
const HEADER =
  /\r\n(connection|content-(?:encoding|length)|retry-after|transfer-encoding|warning):([^\r]*)/gi;
const CHUNK_SIZE = /^[\da-f]{1,12}[ \t]*(?:;|$)/i;
/** Far above the API server's, which cuts its warnings off at 4,096 characters. */
const LONGEST_TEXT = 256 * 1024;

const malformed = (problem: string): Error => Object.assign(new Error(problem), { code: 'EBADMSG' });

/** Reads one HTTP/1.1 response, however it is cut up. Whatever is ambiguous is refused. */
export class ResponseParser {
  readonly #sink: ResponseSink;
  #state: State = 'head';
  /** The start of a head or a line whose end has not come. */
  #partial: Buffer | undefined;
  /** Bytes that the body or the chunk still owes. */
  #left = 0;
  #keepsAlive = false;

  constructor(sink: ResponseSink) {
    this.#sink = sink;
  }

  /** Throws an error with the code `EBADMSG` for what is not HTTP. */
  push(received: Buffer): void {
    const bytes = this.#partial ? Buffer.concat([this.#partial, received]) : received;
    this.#partial = undefined;
    let at = 0;
    while (at < bytes.length && this.#state !== 'done') {
      const isBody = this.#state === 'sized' || this.#state === 'chunk' || this.#state === 'until-close';
      at = isBody ? this.#readBody(bytes, at) : this.#readText(bytes, at);
    }
    // Bytes past the end would be taken for the next request's answer.
    if (this.#state === 'done') this.#sink.ended(this.#keepsAlive && at === bytes.length);
  }

  /** The server has hung up, which is how a body with no length ends. */
  finish(): void {
    if (this.#state === 'until-close') this.#sink.ended(false);
  }

  #readBody(bytes: Buffer, start: number): number {
    const end = Math.min(bytes.length, start + this.#left);
    this.#left -= end - start;
    if (this.#left === 0) this.#state = this.#state === 'chunk' ? 'chunk-end' : 'done';
    this.#sink.received(bytes.subarray(start, end));
    return end;
  }

  #readText(bytes: Buffer, start: number): number {
    const ending = this.#state === 'head' ? '\r\n\r\n' : '\r\n';
    const end = bytes.indexOf(ending, start, 'latin1');
    if ((end < 0 ? bytes.length : end) - start > LONGEST_TEXT) throw malformed('its headers do not end');
    if (end < 0) {
      this.#partial = bytes.subarray(start);
      return bytes.length;
    }
    const text = bytes.toString('latin1', start, end);
    this.#state = this.#state === 'head' ? this.#afterHead(text) : this.#afterLine(text);
    return end + ending.length;
  }

  #afterHead(text: string): State {
    const line = STATUS_LINE.exec(text);
    if (!line) throw malformed('its answer is not HTTP/1.1');
    const status = Number(line[2]);
    if (status < 200) return 'head';

    const headers = headersIn(text);
    const next = status === 204 || status === 304 ? 'done' : this.#framing(headers);
    this.#keepsAlive = line[1] === '1' && !/\bclose\b/i.test(headers.connection ?? '');
    this.#sink.opened({ status, headers });
    return next;
  }

  #framing({ 'transfer-encoding': coding, 'content-length': length }: Headers): State {
    if (coding !== undefined) {
      if (coding.toLowerCase() === 'chunked' && length === undefined) return 'chunk-size';
    } else if (length === undefined) {
      this.#left = Infinity;
      return 'until-close';
    } else if (/^\d{1,15}$/.test(length)) {
      this.#left = Number(length);
      return this.#left > 0 ? 'sized' : 'done';
    }
    throw malformed('the length of its answer is unclear');
  }

  #afterLine(line: string): State {
    if (this.#state === 'trailer') return line === '' ? 'done' : 'trailer';
    if (this.#state === 'chunk-end' && line === '') return 'chunk-size';
    if (this.#state === 'chunk-end' || !CHUNK_SIZE.test(line)) throw malformed('a chunk has the wrong size');
    this.#left = parseInt(line, 16);
    return this.#left > 0 ? 'chunk' : 'trailer';
  }
}

function headersIn(head: string): Headers {
  const headers: Headers = {};
  for (let match = HEADER.exec(head); match; match = HEADER.exec(head)) {
    const name = match[1]?.toLowerCase() as keyof Headers;
    // `trim` would also take the byte 0xA0, which ends some UTF-8 characters.
    const value = match[2]?.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '') ?? '';
    headers[name] = headers[name] === undefined ? value : `${headers[name]}, ${value}`;
  }
  return headers;
}
