import type { Credentials } from '../credentials/load.ts';
import type { Identity } from '../credentials/public-types.ts';
import { dialer } from './dial.ts';
import type { Exchange } from './exchange.ts';
import { Pool } from './pool.ts';
import { type Message, requestWriter } from './request-text.ts';

/** The way to the server as whoever we are now: new headers for a new token, new connections for a new certificate. */
export class Route {
  readonly #credentials: Credentials;
  readonly #userAgent: string;
  #current: { readonly identity: Identity; readonly write: (message: Message) => string } | undefined;
  #pool: Pool | undefined;

  constructor(credentials: Credentials, userAgent: string) {
    this.#credentials = credentials;
    this.#userAgent = userAgent;
  }

  send(identity: Identity, message: Message): Exchange {
    if (identity !== this.#current?.identity) {
      const old = this.#current?.identity;
      if (identity.cert !== old?.cert || identity.ca !== old?.ca) this.reset();
      this.#current = { identity, write: requestWriter(this.#credentials.server, this.#userAgent, identity) };
    }
    this.#pool ??= new Pool(dialer(this.#credentials, identity));
    return this.#pool.send(this.#current.write(message));
  }

  /** No connection that is open now carries another request. */
  reset(): void {
    this.#pool?.retire();
    this.#pool = undefined;
  }
}
