import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import { SocksClient } from 'socks';
import type { Credentials } from '../credentials/load.ts';
import { hostOf } from '../credentials/proxy.ts';
import type { Identity } from '../credentials/public-types.ts';

/** Hears of each socket as soon as it exists, so that a dial can be given up. */
type Hold = (socket: Socket) => void;

/** Resolves to a connection that is ready for a request. */
export type Dial = (hold: Hold) => Promise<Socket>;

interface Address {
  readonly host: string;
  readonly port: number;
}

/** Silence after which TCP starts probing; only that reveals a dead peer on a quiet watch. */
const KEEP_ALIVE_MS = 15_000;
const DEFAULT_PORTS: Readonly<Record<string, number>> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;

/** Opens connections to the API server under one identity, directly or through its proxy. */
export function dialer(credentials: Credentials, { ca, cert, key }: Identity): Dial {
  const { proxy, tlsServerName, skipTlsVerify } = credentials;
  const server = new URL(credentials.server);
  const address = addressOf(server);
  const secure = server.protocol === 'https:' && {
    secureContext: tls.createSecureContext({ ca, cert, key }),
    ...(skipTlsVerify && { rejectUnauthorized: false }),
  };
  // Resuming spares both sides the certificates, which cost more than dozens of requests.
  let session: Buffer | undefined;

  return async (hold) => {
    const plain = () => (proxy ? tunnelTo(address, proxy, hold) : open(address, undefined, hold));
    if (!secure) return plain();
    // Over a socket that is open already, the host is only the name or address that the certificate must have.
    const under = (proxy ?? tlsServerName) && { socket: await plain() };
    const options = { ...secure, ...(session && { session }), ...under };
    return open({ ...address, host: tlsServerName ?? address.host }, options, (socket) => {
      hold(socket.on('session', (ticket: Buffer) => (session = ticket)));
      socket.once('error', () => (session = undefined));
    });
  };
}

async function open(
  address: Address,
  secure: tls.ConnectionOptions | undefined,
  hold: Hold,
): Promise<Socket> {
  const name = !net.isIP(address.host) && { servername: address.host };
  const socket = secure ? tls.connect({ ...address, ...name, ...secure }) : net.connect(address);
  hold(socket);
  await once(socket, secure ? 'secureConnect' : 'connect');
  return socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
}

async function tunnelTo(destination: Address, proxy: URL, hold: Hold): Promise<Socket> {
  const userId = decodeURIComponent(proxy.username);
  const password = decodeURIComponent(proxy.password);
  const socket = await open(addressOf(proxy), proxy.protocol === 'https:' ? {} : undefined, hold);

  // As with kubectl, the proxy resolves names under either SOCKS scheme.
  if (proxy.protocol.startsWith('socks')) {
    await SocksClient.createConnection({
      command: 'connect',
      destination,
      proxy: { ...addressOf(proxy), type: 5, userId, password },
      existing_socket: socket,
    });
    return socket;
  }

  const { host, port } = destination;
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(`${userId}:${password}`).toString('base64');
  const headers = {
    host: path,
    connection: 'keep-alive',
    ...((userId || password) && { 'proxy-authorization': `Basic ${login}` }),
  };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode = 0 }] = (await once(asking, 'connect')) as [IncomingMessage];
  if (statusCode < 200 || statusCode > 299) throw new Error(`the proxy answered ${statusCode}`);
  return socket;
}

function addressOf(url: URL): Address {
  return { host: hostOf(url), port: Number(url.port || (DEFAULT_PORTS[url.protocol] ?? SOCKS_PORT)) };
}
