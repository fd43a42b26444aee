// Apart from `Profile`, so that a user's compiler need not load client-node's types.

export type Env = Readonly<Record<string, string | undefined>>;

/** What a request needs in order to trust the server and to be trusted by it. Certificates are PEM. */
export interface Identity {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** Milliseconds since the epoch. */
  readonly expiresAt?: number;
}
