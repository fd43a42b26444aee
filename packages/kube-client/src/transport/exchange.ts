import type { Head } from './response-parser.ts';

/** What an exchange needs of the connection that carries it. */
export interface Carrier {
  pause(): void;
  resume(): void;
  destroy(): void;
}

/** `data` is also reached by the end of the body. */
export type Stage = 'head' | 'data' | 'end';

interface Waiter {
  readonly stage: Stage;
  resolve(head: Head): void;
  reject(error: unknown): void;
}

/** Beyond this, a slow reader makes the server wait instead of filling our memory. */
const MOST_HELD_BYTES = 256 * 1024;

/** One try of one request: what has come of its answer, and who waits for more. */
export class Exchange {
  /** Whether the request has been handed to an open connection. */
  isSent = false;
  /** Whether that connection had carried another. */
  isReusing = false;
  isEnded = false;
  head: Head | undefined;
  #carrier: Carrier | undefined;
  #chunks: Buffer[] = [];
  #held = 0;
  #isPaused = false;
  #failure: Error | undefined;
  #waiter: Waiter | undefined;

  /** What came before a failure can still be read. */
  until(stage: Stage): Promise<Head> {
    return new Promise((resolve, reject) => {
      this.#waiter = { stage, resolve, reject };
      this.#wake();
      if (this.#waiter) this.#resume();
    });
  }

  /** The part of the body that has come since the last call. */
  take(): Buffer {
    const chunks = this.#chunks;
    this.#chunks = [];
    this.#held = 0;
    return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
  }

  /** Ends the connection too, unless the answer is whole and it has gone on to other work. */
  fail(error: Error): void {
    if (this.isEnded || this.#failure) return;
    this.#failure = error;
    this.#carrier?.destroy();
    this.#wake();
  }

  attach(carrier: Carrier, isReusing: boolean): void {
    this.#carrier = carrier;
    this.isReusing = isReusing;
  }

  opened(head: Head): void {
    this.head = head;
    this.#wake();
  }

  received(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#wake();
    if (this.#held <= MOST_HELD_BYTES || this.#waiter) return;
    this.#isPaused = true;
    this.#carrier?.pause();
  }

  ended(): void {
    this.isEnded = true;
    this.#resume();
    this.#wake();
  }

  #resume(): void {
    if (this.#isPaused) this.#carrier?.resume();
    this.#isPaused = false;
  }

  #wake(): void {
    const waiter = this.#waiter;
    if (!waiter) return;
    const isReached = this.isEnded || waiter.stage === 'head' || (waiter.stage === 'data' && this.#held > 0);
    if (this.head && isReached) waiter.resolve(this.head);
    else if (this.#failure) waiter.reject(this.#failure);
    else return;
    this.#waiter = undefined;
  }
}
