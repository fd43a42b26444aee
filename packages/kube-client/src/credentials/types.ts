// These public types are apart from `Profile`, so that a user's compiler does not have to load client-node's types.

export type Env = Readonly<Record<string, string | undefined>>;

/** The user's terminal, for an exec plugin that asks them to log in. */
export interface LoginTerminal {
  /** Whether stdin is a terminal, from which the plugin may read. */
  readonly isInteractive: boolean;
}

/** Whom to act as. Each field that is given replaces the kubeconfig's, as kubectl's `--as` flags do. */
export interface Impersonation {
  readonly user?: string | undefined;
  readonly groups?: readonly string[] | undefined;
  readonly uid?: string | undefined;
}

export interface CredentialsOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly impersonate?: Impersonation | undefined;
  /** Read for KUBECONFIG, HOME, the in-cluster address and proxies, and passed to an exec plugin. */
  readonly env: Env;
  /** Where a pod's token, CA and namespace are mounted, if not in the usual place. */
  readonly serviceAccountDir?: string | undefined;
  /**
   * Set this in a program that a person runs. As with kubectl, an exec plugin then writes to the process's stderr
   * and has no time limit. Without it, the plugin's stderr is discarded, because it would put secrets in a log.
   */
  readonly terminal?: LoginTerminal | undefined;
}

/** Where the API server is, and how to authenticate to it. */
export interface Credentials {
  readonly server: string;
  /** The namespace of the context or of the service account. */
  readonly namespace: string | undefined;
  readonly proxy: URL | undefined;
  readonly tlsServerName: string | undefined;
  readonly skipTlsVerify: boolean;
  /** Reads the files and runs the exec plugin again on every call. Rejects with `ConfigError`. */
  identify(signal?: AbortSignal): Promise<Identity>;
}

/** What a request needs to verify the API server and to authenticate to it. Certificates are PEM. */
export interface Identity {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** Milliseconds since the epoch. */
  readonly expiresAt?: number;
}
