import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ConfigError } from '@muster/kube-client';
import type { Logger } from '../logger.ts';
import { type BindAddress, formatBindAddress } from './bind-address.ts';

export interface Reply {
  readonly status: number;
  readonly body: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** What to answer to a GET, by path. */
export type Routes = Readonly<Record<string, () => Reply | Promise<Reply>>>;

export interface Listener {
  /** The address as bound, with the real port. */
  readonly address: string;
  close(): Promise<void>;
}

const REQUEST_TIMEOUT_MS = 10_000;
// Longer than the usual scrape interval, so that a scraper keeps its connection.
const IDLE_TIMEOUT_MS = 90_000;

const BIND_FAILURES: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is already in use',
  EACCES: 'permission denied',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'the host name is unknown',
};

/** Serves the routes over plain HTTP. A failure to bind names the flag that gave the address. */
export async function listen(
  at: BindAddress,
  flagName: string,
  routes: Routes,
  log: Logger,
): Promise<Listener> {
  const server = createServer((request, response) => {
    void answer(request, routes, log).then(({ status, body, headers }) => {
      response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', ...headers }).end(body);
    });
  });
  server.headersTimeout = server.requestTimeout = REQUEST_TIMEOUT_MS;
  server.keepAliveTimeout = server.timeout = IDLE_TIMEOUT_MS;
  try {
    await once(server.listen(at), 'listening');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const why = BIND_FAILURES[code] ?? message;
    throw new ConfigError(`--${flagName}: cannot listen on ${formatBindAddress(at)}: ${why}`, {
      cause: error,
    });
  }
  const { address: host, port } = server.address() as AddressInfo;
  const address = formatBindAddress({ host, port });
  server.on('error', (err) => log.error({ address, err }, 'Cannot accept a connection'));
  return {
    address,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function answer({ method, url = '' }: IncomingMessage, routes: Routes, log: Logger): Promise<Reply> {
  const path = url.replace(/\/?(\?.*)?$/, '');
  const route = Object.hasOwn(routes, path) ? routes[path] : undefined;
  if (!route) return { status: 404, body: `not found; try ${Object.keys(routes).join(', ')}\n` };
  if (method !== 'GET' && method !== 'HEAD') {
    return { status: 405, body: 'method not allowed\n', headers: { allow: 'GET, HEAD' } };
  }
  try {
    return await route();
  } catch (err) {
    log.error({ path, err }, 'Cannot answer a request');
    return { status: 500, body: 'internal error\n' };
  }
}
