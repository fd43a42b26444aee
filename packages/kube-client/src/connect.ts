import type { KubeClient, RequestOptions } from './client.ts';
import { loadConnectionConfig } from './credentials/load.ts';
import type { CredentialsOptions } from './credentials/types.ts';
import { ConfigError } from './errors.ts';
import { type ServerVersion, serverVersion } from './server-version.ts';
import { RequestLimiter } from './transport/request-limiter.ts';
import { Requester, type RequestReport } from './transport/requester.ts';
import { verbs } from './verbs.ts';

export interface ConnectOptions extends Partial<CredentialsOptions> {
  /** The part before the slash is also the field manager of this client's writes. */
  readonly userAgent?: string | undefined;
  /** 64 by default. Watches and urgent requests do not count. */
  readonly maxInFlight?: number | undefined;
  /** How many more may be sent while requests that have taken over a second hold those slots. None by default. */
  readonly reserveInFlight?: number | undefined;
  /** No rate limit when left out, zero or negative. */
  readonly qps?: number | undefined;
  /** One second's worth by default. */
  readonly burst?: number | undefined;
  /** 30 s by default. */
  readonly timeoutMs?: number | undefined;
  readonly onRequest?: ((report: RequestReport) => void) | undefined;
  /** Called for each `Warning` header, such as one about an unknown field or a deprecated API. */
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface Connection extends KubeClient {
  /** The namespace of the context or of the service account. No request uses it unless you pass it. */
  readonly namespace: string | undefined;
}

/** It is apart from `Connection`, so that a program's own implementation of that need not have these members. */
export interface ServerConnection extends Connection {
  serverVersion(options?: RequestOptions): Promise<ServerVersion>;
}

/** Reads the configuration, or throws `ConfigError`. Nothing is sent until the first request. */
export function connect(options: ConnectOptions = {}): ServerConnection {
  const { userAgent = 'muster', maxInFlight = 64, timeoutMs = 30_000, onRequest, onWarning } = options;
  const qps = options.qps !== undefined && options.qps > 0 ? options.qps : undefined;
  const burst = qps === undefined ? undefined : options.burst;
  for (const [name, value] of Object.entries({ maxInFlight, timeoutMs, burst })) {
    if (value !== undefined && !(value >= 1))
      throw new ConfigError(`${name} must be at least 1, not ${value}`);
  }
  const { reserveInFlight = 0 } = options;
  if (!(reserveInFlight >= 0))
    throw new ConfigError(`reserveInFlight must be at least 0, not ${reserveInFlight}`);

  const { credentials, compress } = loadConnectionConfig({ ...options, env: options.env ?? {} });
  const limiter = new RequestLimiter({ maxInFlight, reserveInFlight, qps, burst });
  const requester = new Requester(credentials, limiter, { userAgent, timeoutMs, onRequest, onWarning });
  return {
    server: credentials.server,
    namespace: credentials.namespace,
    ...verbs(requester, { fieldManager: userAgent.replace(/[/ ].*/, ''), compress }),
    serverVersion: (requestOptions) => serverVersion(requester, requestOptions),
    close: () => requester.close(),
  };
}
