import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Dial } from './dial.ts';
import type { Carrier, Exchange } from './exchange.ts';
import { type Head, ResponseParser, type ResponseSink } from './response-parser.ts';

export interface LinkEvents {
  /** It can carry another request. */
  free(link: Link): void;
  closed(link: Link): void;
}

/**
 * One HTTP/1.1 connection, carrying one exchange at a time. `node:http` builds two streams for every request,
 * which was two fifths of an operator's CPU time; docs/performance.md has the comparison.
 */
export class Link implements Carrier, ResponseSink {
  readonly #dial: Dial;
  readonly #events: LinkEvents;
  /** Through a proxy, one lies inside the other. */
  readonly #layers: Socket[] = [];
  #socket: Socket | undefined;
  #exchange: Exchange | undefined;
  #parser: ResponseParser | undefined;
  #isClosed = false;

  constructor(dial: Dial, events: LinkEvents) {
    this.#dial = dial;
    this.#events = events;
  }

  /** The first request opens the connection. */
  send(request: string, exchange: Exchange): void {
    this.#exchange = exchange;
    this.#parser = new ResponseParser(this);
    exchange.attach(this, this.#socket !== undefined);
    if (this.#socket) this.#write(this.#socket.ref(), request, exchange);
    else this.#open(request, exchange).catch((error: Error) => this.destroy(error));
  }

  pause(): void {
    // Deno drops what is unread when paused TLS inside TLS closes, as through an https:// proxy.
    if (this.#layers.filter((layer) => layer instanceof TLSSocket).length < 2) this.#socket?.pause();
  }

  resume(): void {
    this.#socket?.resume();
  }

  destroy(error?: Error): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#parser = undefined;
    for (const socket of this.#layers) socket.destroy();
    this.#events.closed(this);
    this.#exchange?.fail(error ?? Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' }));
  }

  opened(head: Head): void {
    this.#exchange?.opened(head);
  }

  received(chunk: Buffer): void {
    this.#exchange?.received(chunk);
  }

  ended(isReusable: boolean): void {
    this.#exchange?.ended();
    this.#exchange = this.#parser = undefined;
    // A server may refuse a request before it has read all of it.
    if (!isReusable || this.#socket?.writableLength !== 0) return this.destroy();
    this.#socket.unref();
    this.#events.free(this);
  }

  async #open(request: string, exchange: Exchange): Promise<void> {
    const socket = await this.#dial((layer) => {
      this.#layers.unshift(layer);
      layer.on('error', (error) => this.destroy(error));
      if (this.#isClosed) layer.destroy();
    });
    if (this.#isClosed) return;
    const hungUp = (): void => {
      this.#parser?.finish();
      this.destroy();
    };
    this.#socket = socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('end', hungUp).on('close', () => this.destroy());
    this.#write(socket.resume(), request, exchange);
  }

  #write(socket: Socket, request: string, exchange: Exchange): void {
    exchange.isSent = true;
    socket.write(request);
  }

  #read(chunk: Buffer): void {
    // Such as the 408 that some proxies send as they drop an idle connection.
    if (!this.#parser) return this.destroy();
    try {
      this.#parser.push(chunk);
    } catch (error) {
      this.destroy(error as Error);
    }
  }
}
