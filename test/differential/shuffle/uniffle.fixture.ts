import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, request, type Server } from 'node:http';
import { pipeline } from 'node:stream';
import { type Cluster, RELAY, ProcessScope } from '@muster/local-cluster';

/** Uniffle's controller makes 5 requests a second, with no flag for more. So several share the services, by this label. */
export const SHARD_LABEL = 'shard';
export const SHARDS = 6;

const PORT = '8001';
// The controller exits if its first connection is refused, so the script starts it only once the relay listens.
const SCRIPT = `ip link set lo up; "$1" "$2" ${PORT} "$3" & shift 3
until grep -q ":$(printf %04X ${PORT}) " /proc/net/tcp; do sleep 0.1; done; exec "$@"`;

/** Passes every request on as it is, except that a list or watch of services shows only one shard. */
function viewOf(shard: number, socketPath: string): Server {
  return createServer((asked, answer) => {
    const url = new URL(asked.url ?? '', 'http://localhost');
    if (url.pathname.endsWith('/remoteshuffleservices'))
      url.searchParams.set('labelSelector', `${SHARD_LABEL}=${shard}`);
    const options = {
      socketPath,
      method: asked.method,
      headers: asked.headers,
      path: url.pathname + url.search,
    };
    const onward = request(options, (reply) => {
      answer.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      pipeline(reply, answer, () => undefined);
    });
    asked.pipe(onward).on('error', () => answer.destroy());
  });
}

/**
 * Runs Uniffle's Go controllers. Each serves metrics on port 8080 of every address and has no flag to turn that off,
 * so it gets a network of its own, with nothing in it but a relay to the API server.
 */
export async function startUniffle({ kubeconfig, kubectlPath }: Cluster, binary: string) {
  const scope = new ProcessScope();
  const api = scope.path('api.sock');
  scope.start('proxy', [kubectlPath, `--kubeconfig=${kubeconfig}`, 'proxy', `--unix-socket=${api}`]);
  await scope.waitFor('kubectl proxy', async () => existsSync(api));
  const config = scope.write('kubeconfig', {
    'current-context': 'relay',
    contexts: [{ name: 'relay', context: { cluster: 'relay' } }],
    clusters: [{ name: 'relay', cluster: { server: `http://127.0.0.1:${PORT}` } }],
  });

  const shards = await Promise.all(
    Array.from({ length: SHARDS }, async (_, shard) => {
      const socket = scope.path(`${shard}.sock`);
      const view = viewOf(shard, api).listen(socket);
      await once(view, 'listening');
      const daemon = scope.start(`rss-controller-${shard}`, [
        'unshare',
        ...['--map-root-user', '--net', 'sh', '-ec', SCRIPT, 'sh', process.execPath, RELAY, socket],
        ...[binary, `--kubeconfig=${config}`, '--leader-election=false'],
      ]);
      return { view, daemon };
    }),
  );
  return {
    logs: () => shards.map(({ daemon }) => daemon.log().slice(-300)).join('\n'),
    exited: Promise.race(shards.map(({ daemon }) => daemon.exited)),
    async kill() {
      await scope.close();
      for (const { view } of shards) view.close().closeAllConnections();
    },
  };
}
