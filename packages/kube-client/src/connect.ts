import type { KubeClient } from './client.ts';
import { type CredentialsOptions, loadCredentials } from './credentials/load.ts';
import { isLoopback } from './credentials/proxy.ts';
import { ConfigError } from './errors.ts';
import { Gate } from './transport/gate.ts';
import { Requester, type RequestReport } from './transport/requester.ts';
import { verbs } from './verbs.ts';

export interface ConnectOptions extends Partial<CredentialsOptions> {
  /** Its part before the slash is the field manager of our writes. */
  readonly userAgent?: string | undefined;
  /** 64 by default. Watches and urgent requests do not count. */
  readonly maxInFlight?: number | undefined;
  /** No rate limit when left out, zero or negative. */
  readonly qps?: number | undefined;
  /** One second's worth by default. */
  readonly burst?: number | undefined;
  /** 30 s by default. */
  readonly timeoutMs?: number | undefined;
  readonly onRequest?: ((report: RequestReport) => void) | undefined;
  /** Hears each `Warning` header, such as that of an unknown field or a deprecated API. */
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface Connection extends KubeClient {
  /** The context's or the service account's. Requests never fall back on it. */
  readonly namespace: string | undefined;
}

/** Reads the configuration, or throws `ConfigError`. Nothing is sent until the first request. */
export function connect(options: ConnectOptions = {}): Connection {
  const { userAgent = 'muster', maxInFlight = 64, timeoutMs = 30_000, onRequest, onWarning } = options;
  const qps = options.qps !== undefined && options.qps > 0 ? options.qps : undefined;
  const burst = qps === undefined ? undefined : options.burst;
  for (const [name, value] of Object.entries({ maxInFlight, timeoutMs, burst })) {
    if (value !== undefined && !(value >= 1))
      throw new ConfigError(`${name} must be at least 1, not ${value}`);
  }

  const credentials = loadCredentials({ ...options, env: options.env ?? {} });
  const gate = new Gate({ maxInFlight, qps, burst });
  const requester = new Requester(credentials, gate, { userAgent, timeoutMs, onRequest, onWarning });
  return {
    server: credentials.server,
    namespace: credentials.namespace,
    ...verbs(requester, {
      fieldManager: userAgent.replace(/[/ ].*/, ''),
      // On loopback, compressing costs more than the bytes that it saves.
      compress: credentials.proxy !== undefined || !isLoopback(new URL(credentials.server)),
    }),
    close: () => requester.close(),
  };
}
