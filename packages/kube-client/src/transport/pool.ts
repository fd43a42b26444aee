import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import type { Identity } from '../credentials/public-types.ts';
import type { Credentials } from '../credentials/load.ts';
import { hostOf } from '../credentials/proxy.ts';

/** Under the API server's 90 s and the usual load balancer's 60 s, so that we are the side that hangs up. */
const IDLE_MS = 50_000;
/** Silence after which TCP starts probing; only that reveals a dead peer on a quiet watch. */
export const KEEP_ALIVE_MS = 15_000;

/** The kept-alive connections to one server, replaced when the certificates change. */
export class Pool {
  readonly secure: boolean;
  readonly #credentials: Credentials;
  readonly #host: string;
  readonly #port: number;
  readonly #prefix: string;
  #identity: Identity | undefined;
  #agent: http.Agent | undefined;

  constructor(credentials: Credentials) {
    const url = new URL(credentials.server);
    this.secure = url.protocol === 'https:';
    this.#credentials = credentials;
    this.#host = hostOf(url);
    this.#port = Number(url.port || (this.secure ? 443 : 80));
    this.#prefix = url.pathname.replace(/\/$/, '');
  }

  request(
    identity: Identity,
    method: string,
    path: string,
    headers: http.OutgoingHttpHeaders,
  ): http.ClientRequest {
    return (this.secure ? https : http).request({
      agent: this.#agentFor(identity),
      host: this.#host,
      port: this.#port,
      method,
      path: this.#prefix + path,
      headers,
    });
  }

  /** Ends the idle connections now, and each busy one when its request is done. */
  retire(): void {
    const agent = this.#agent;
    if (!agent) return;
    this.#agent = undefined;
    agent.keepSocketAlive = () => false;
    for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
  }

  #agentFor(identity: Identity): http.Agent {
    const old = this.#identity;
    if (identity !== old) {
      // A connection keeps the identity that it was opened with.
      if (identity.cert !== old?.cert || identity.ca !== old?.ca) this.retire();
      this.#identity = identity;
    }
    if (!this.#agent) {
      this.#agent = this.#build(identity);
      // There is one server. The default name is built per request from the text of every certificate.
      this.#agent.getName = () => 'api-server';
    }
    return this.#agent;
  }

  #build({ ca, cert, key }: Identity): http.Agent {
    const { proxy, tlsServerName, skipTlsVerify } = this.#credentials;
    const options: https.AgentOptions = {
      keepAlive: true,
      keepAliveMsecs: KEEP_ALIVE_MS,
      ...(this.secure && { ca, cert, key, secureContext: createSecureContext({ ca, cert, key }) }),
      ...(tlsServerName && { servername: tlsServerName }),
      ...(skipTlsVerify && { rejectUnauthorized: false }),
    };
    // This agent would apply a timeout to busy connections too, and so cut quiet watches.
    if (proxy?.protocol.startsWith('socks')) return socksAgent(proxy, options);
    options.timeout = IDLE_MS;
    if (proxy) return new (this.secure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy });
    return new (this.secure ? https : http).Agent(options);
  }
}

function socksAgent(proxy: URL, options: https.AgentOptions): http.Agent {
  // kubectl lets the proxy resolve names under either scheme.
  const agent = new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), options);
  // Its constructor keeps no TLS options of its own accord.
  Object.assign(agent.options, options);
  return agent;
}
