import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';

/** A watch can be quiet for minutes, so only TCP's probes reveal that its peer is gone. They start after this long. */
const TCP_KEEP_ALIVE_MS = 15_000;

/** One HTTP request, and how far it got. A call makes several of these if it retries. */
export class Attempt {
  /** Resolves when the response's headers have arrived. */
  readonly response: Promise<IncomingMessage>;
  readonly #request: ClientRequest;
  readonly #isConnectionReused: boolean;
  #onClose: (() => void) | undefined;
  #isSent = false;
  #hasResponse = false;

  constructor(request: ClientRequest, onClose: () => void) {
    this.#request = request;
    this.#onClose = onClose;
    this.#isConnectionReused = request.reusedSocket;
    // When a reused connection closes, Deno sends the request again by itself, even if we closed it to cancel the
    // request. That would repeat writes and keep the process alive. It does so only while this flag is set.
    request.reusedSocket = false;
    this.response = new Promise((resolve, reject) => {
      request.on('error', reject).on('socket', (socket) => this.#onSocket(socket));
      request.on('response', (response) => {
        this.#isSent = this.#hasResponse = true;
        resolve(response);
      });
      // The proxy agent would present the proxy's refusal as the API server's, and a 404 would read as "no such
      // object".
      request.on('proxyConnect', ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) reject(new Error(`the proxy responded with ${statusCode}`));
      });
    });
  }

  /** Whether the request may have reached the API server, which it cannot before its connection is established. */
  get isSent(): boolean {
    return this.#isSent;
  }

  /** Whether the request went over a kept-alive connection, and no response has come. */
  get isUnansweredOnReusedConnection(): boolean {
    return this.#isConnectionReused && !this.#hasResponse;
  }

  /** Closes the connection too, unless the whole response has been read and the agent has taken it back. */
  close(): void {
    this.#request.destroy();
    this.#onClose?.();
    this.#onClose = undefined;
  }

  #onSocket(socket: Socket): void {
    const onConnected = (): void => {
      this.#isSent = true;
      socket.setNoDelay(true).setKeepAlive(true, TCP_KEEP_ALIVE_MS);
    };
    if (this.#isConnectionReused) this.#isSent = true;
    else if (this.#request.protocol === 'https:') socket.once('secureConnect', onConnected);
    else if (socket.connecting) socket.once('connect', onConnected);
    // Plain HTTP through a proxy gets a tunnel that is already open.
    else onConnected();
  }
}
