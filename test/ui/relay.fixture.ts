import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Cluster } from '@muster/local-cluster';

/** A TCP relay on loopback in front of the API server, which a test can cut without disturbing the operators. */
export async function startRelay({ server: target, kubeconfig: original }: Cluster) {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    pipeline(socket, connect(Number(new URL(target).port), '127.0.0.1'), socket, () =>
      sockets.delete(socket),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const kubeconfig = `${original}.${port}`;
  writeFileSync(kubeconfig, readFileSync(original, 'utf8').replace(target, `https://127.0.0.1:${port}`));
  return {
    kubeconfig,
    cut() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
    mend: () => once(server.listen(port, '127.0.0.1'), 'listening'),
  };
}
