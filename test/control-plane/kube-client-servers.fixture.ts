// Loopback servers and proxies for tests of how the client connects. They need no cluster.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net, { type Server, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from '@jest/globals';
import type { Certificate } from './kube-client-certificates.fixture.ts';

export const directory = mkdtempSync(join(tmpdir(), 'kube-client-'));
const cleanUps: (() => unknown)[] = [() => rmSync(directory, { recursive: true })];
afterAll(() => cleanUps.forEach((cleanUp) => cleanUp()));

export const base64 = (text: string) => Buffer.from(text).toString('base64');

export function write(name: string, content: string | Buffer | object, mode?: number): string {
  const file = join(directory, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(
    file,
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    {
      mode,
    },
  );
  return file;
}

export const kubeconfigOf = (cluster: object, user: object = { token: 't' }) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': 'main',
  contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
  clusters: [{ name: 'main', cluster }],
  users: [{ name: 'main', user }],
});

/** Resolves to `host:port`. */
export async function listen(server: Server): Promise<string> {
  server.on('connection', (socket) => cleanUps.push(() => socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUps.push(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

export const LOG_BYTES = 4 * 1024 * 1024;

/** Responds with an object whose `data` says who the caller claimed to be, or with a long log. */
export function echoIdentity({ url, headersDistinct, socket }, response) {
  if (url.includes('/log'))
    return response.writeHead(200, { connection: 'close' }).end(Buffer.alloc(LOG_BYTES));
  const headers = Object.entries(headersDistinct)
    .filter(([name]) => /^(authorization|impersonate-)/.test(name))
    .map(([name, values]) => [name, Buffer.from(values.join('|'), 'latin1').toString()]);
  const data = { ...Object.fromEntries(headers), certificate: socket.getPeerCertificate?.().subject?.CN };
  response.setHeader('content-type', 'application/json');
  return response.end(JSON.stringify({ metadata: {}, data }));
}

/** Resolves to the URL of an `echoIdentity` server that presents this chain, leaf first. */
export async function startTlsServer(...chain: Certificate[]): Promise<string> {
  const cert = chain.map((each) => each.cert).join('');
  const options = { cert, key: chain[0].key, requestCert: true, rejectUnauthorized: false };
  return `https://${await listen(https.createServer(options, echoIdentity))}`;
}

/** Every proxy here leads to `upstream`, whatever address it is asked for. */
function relay(socket: Socket, upstream: string) {
  const other = net.connect(Number(new URL(upstream).port), '127.0.0.1');
  for (const end of [socket, other]) end.on('error', () => undefined);
  cleanUps.push(() => other.destroy());
  socket.pipe(other).pipe(socket);
}

export function startConnectProxy(upstream: string, tls?: Certificate, status = 200): Promise<string> {
  const server = tls ? https.createServer({ cert: tls.cert, key: tls.key }) : http.createServer();
  server.on('connect', (_, socket) => {
    socket.write(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nContent-Length: 0\r\n\r\n`);
    relay(socket, upstream);
  });
  return listen(server);
}

export function startSocksProxy(upstream: string): Promise<string> {
  const NO_AUTHENTICATION = [5, 0];
  const CONNECTED = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
  return listen(
    net.createServer(async (socket) => {
      for (const reply of [NO_AUTHENTICATION, CONNECTED]) {
        await once(socket, 'data');
        socket.write(Buffer.from(reply));
      }
      relay(socket, upstream);
    }),
  );
}

/** Accepts connections and never sends a byte. */
export const startSilentServer = () =>
  listen(net.createServer((socket) => socket.on('error', () => undefined)));
