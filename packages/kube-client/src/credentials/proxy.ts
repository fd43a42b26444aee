import { BlockList, isIP } from 'node:net';
import { ConfigError } from '../errors.ts';
import type { Env } from './types.ts';
import type { Profile } from './profile.ts';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function isLoopback(url: URL): boolean {
  const host = hostOf(url);
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

/**
 * Chooses the proxy as kubectl does: `proxy-url` always applies, and HTTPS_PROXY never applies to loopback.
 * `KubeConfig` knows only `proxy-url`.
 */
export function proxyFor(server: URL, { cluster, clusterOrigin }: Profile, env: Env): URL | undefined {
  if (cluster.proxyUrl) return parseProxy(String(cluster.proxyUrl), `${clusterOrigin}: proxy-url`);
  const variable = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[variable] || env[variable.toLowerCase()];
  if (!proxy || isLoopback(server)) return undefined;
  const exceptions = (env['NO_PROXY'] || env['no_proxy'] || '').toLowerCase().split(',');
  return exceptions.some((entry) => matchesNoProxy(entry.trim(), server))
    ? undefined
    : parseProxy(proxy, variable);
}

function parseProxy(text: string, origin: string): URL {
  const full = text.includes('://') ? text : `http://${text}`;
  if (URL.canParse(full) && SCHEMES.includes(new URL(full).protocol)) return new URL(full);
  // The value is not quoted: it may hold a password.
  throw new ConfigError(`${origin} is not a proxy URL; write it as http://, https:// or socks5://HOST:PORT`);
}

function matchesNoProxy(entry: string, server: URL): boolean {
  if (entry === '*') return true;
  const host = hostOf(server);
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inSubnet(host, network, Number(bits));

  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (server.port || (server.protocol === 'https:' ? '443' : '80'))) return false;
  if (isIP(name)) return inSubnet(host, name, isIP(name) === 4 ? 32 : 128);
  if (!name || isIP(host)) return false;
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, bits: number): boolean {
  const version = isIP(network);
  if (version === 0 || version !== isIP(host) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const subnet = new BlockList();
  subnet.addSubnet(network, bits, family);
  return subnet.check(host, family);
}
