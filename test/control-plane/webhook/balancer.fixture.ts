import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { connect as connectTls } from 'node:tls';

/** Stands in for a Service: each new connection goes to the next of `ports`. */
export class Balancer {
  ports: readonly number[] = [];
  readonly #open = new Set<Socket>();
  #turn = 0;
  readonly #server = createServer({ noDelay: true }, (caller) => {
    const port = this.ports[this.#turn++ % this.ports.length];
    if (port === undefined) return void caller.destroy();
    const callee = connect({ host: '127.0.0.1', port, noDelay: true });
    this.#open.add(caller);
    pipeline(caller, callee, caller, () => this.#open.delete(caller));
  });

  /** Resolves to its URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Call it only between requests. It forces a new TLS handshake, which shows whether the caller trusts the certificate. */
  closeConnections(): void {
    for (const socket of this.#open) socket.destroy();
  }

  close(): void {
    this.#server.close();
    this.closeConnections();
  }
}

/** The fingerprint of what is served on this port. It rejects unless `ca` signed it. */
export async function servedOn(port: number, ca: string): Promise<string> {
  const socket = connectTls({ host: '127.0.0.1', port, ca });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerCertificate().fingerprint256;
  } finally {
    socket.destroy();
  }
}
