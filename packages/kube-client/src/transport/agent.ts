import http from 'node:http';
import https from 'node:https';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';

/**
 * A keep-alive agent that reaches `server` directly or through `proxy`. `signal` closes the connections to an HTTP
 * proxy, including those that still wait for their tunnel, which `agent.destroy()` does not know of.
 */
export function createAgent({ protocol }: URL, proxy: URL | undefined, signal: AbortSignal): http.Agent {
  const keepAlive = true;
  if (!proxy) return protocol === 'https:' ? new https.Agent({ keepAlive }) : new http.Agent({ keepAlive });
  const agent = proxy.protocol.startsWith('socks')
    ? // kubectl lets a SOCKS proxy resolve the host name under either scheme. This library does so under socks5h.
      new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), { keepAlive })
    : new HttpsProxyAgent(proxy, { keepAlive, signal });
  // Unless it is told the protocol, a proxy agent guesses it from a stack trace on every request.
  agent.protocol = protocol;
  return agent;
}
