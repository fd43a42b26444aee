import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { CommandError } from '../exit.ts';
import { explain } from '../explain.ts';
import { type Body, bodyOf, sha256 } from './body.ts';
import type { PageDocument } from './document.ts';
import { Refusal } from './refusal.ts';

export type Route = (query: URLSearchParams) => Body | Promise<Body>;

export interface ServerOptions {
  /** 0 is any free port. */
  readonly port: number;
  readonly document: PageDocument;
  readonly routes: Readonly<Record<string, Route>>;
  /** Closes the server and its connections. */
  readonly signal: AbortSignal;
}

const LOOPBACK = '127.0.0.1';
/** A connection holds one reply at a time, so these two bound what tabs that have stopped reading can hold. */
const MAX_CONNECTIONS = 256;
const IDLE_MS = 60_000;

const HEADERS = {
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/**
 * Serves the page and the routes on loopback, and resolves to the page's URL. The token is in that URL, and not in a
 * cookie, because a browser sends a cookie to every port of the host.
 */
export async function startServer({ port, document, routes, signal }: ServerOptions): Promise<string> {
  const token = randomBytes(24).toString('base64url');
  const paths = new Map<string, Route>([['/', () => document.body], ...Object.entries(routes)]);

  async function answer(request: IncomingMessage): Promise<Body> {
    const { pathname, searchParams } = admit(request, token);
    const route = paths.get(pathname);
    if (!route) throw new Refusal(404, 'There is no such page.');
    return route(searchParams);
  }

  const server = createServer((request, response) => {
    response.setHeaders(new Map(Object.entries({ ...HEADERS, 'content-security-policy': document.policy })));
    answer(request).then(
      (body) => send(response, request.headers['if-none-match'] === body.etag ? 304 : 200, body),
      (error: unknown) =>
        send(response, error instanceof Refusal ? error.status : 502, bodyOf('text/plain', explain(error))),
    );
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.setTimeout(IDLE_MS);
  signal.addEventListener('abort', () => server.close().closeAllConnections());
  await once(server.listen(port, LOOPBACK), 'listening').catch((error: NodeJS.ErrnoException) => {
    const why = error.code === 'EADDRINUSE' ? 'it is in use' : error.message;
    throw new CommandError(`cannot listen on port ${port}: ${why}; choose another --port, or leave it out`);
  });
  return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?token=${token}`;
}

/** Gives the request's URL without its token, or throws. */
function admit({ headers, method, socket, url = '' }: IncomingMessage, token: string): URL {
  // A web site can point a name of its own at 127.0.0.1, and a browser then lets it read replies. Its Host differs.
  const hosts = [LOOPBACK, 'localhost'].map((name) => new URL(`http://${name}:${socket.localPort}`).host);
  if (!hosts.includes(headers.host ?? ''))
    throw new Refusal(403, `This server answers only to ${hosts.join(' and ')}.`);
  if (method !== 'GET') throw new Refusal(405, 'This server is read-only, and answers only to GET.');
  if (!url.startsWith('/')) throw new Refusal(400, 'This server is not a proxy.');
  const parsed = new URL(`http://${LOOPBACK}${url}`);
  // Digests are compared because they have the same length, which `timingSafeEqual` needs.
  if (!timingSafeEqual(sha256(parsed.searchParams.get('token') ?? ''), sha256(token)))
    throw new Refusal(401, 'The token is missing or wrong. Open the URL that kubectl muster ui printed.');
  parsed.searchParams.delete('token');
  return parsed;
}

function send(response: ServerResponse, status: number, { type, bytes, etag }: Body): void {
  response.writeHead(status, { 'content-type': type, etag, ...(status === 405 && { allow: 'GET' }) });
  response.end(status === 304 ? undefined : bytes);
}
