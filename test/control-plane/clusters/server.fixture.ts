// The process that owns the shared control planes during a jest run. It starts each one when a test file first asks
// for it. Test files call it over a Unix socket: `POST /<cluster>/<method>`, with the arguments as a JSON array.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { ProcessScope } from '@muster/local-cluster';
import { type AppName, type ClusterName, CLUSTERS, type StartedCluster } from './definitions.fixture.ts';

export type RemoteMethods = ReturnType<typeof methodsOf>;

function methodsOf({ cluster, apps }: StartedCluster) {
  let finishRestart = async () => {};
  const app = (name: AppName) => {
    if (!apps) throw new Error(`${name} runs only in the control plane 'with-operators'`);
    return apps[name];
  };
  return {
    describe: () => ({
      kubeconfig: cluster.kubeconfig,
      server: cluster.server,
      kubectlPath: cluster.kubectlPath,
    }),
    kubeconfigFor: cluster.kubeconfigFor,
    metricsUrl: (name: AppName) => app(name).metricsUrl,
    logs: (name: AppName) => app(name).logs(),
    // A restart is two calls, so that the test can act while the API server is down.
    stopApiServer: () =>
      new Promise<void>((stopped) => {
        const restarted = cluster.restartApiServer({
          whileDown: () =>
            new Promise((resume) => {
              finishRestart = () => (resume(), restarted);
              stopped();
            }),
        });
      }),
    startApiServer: () => finishRestart(),
  };
}

const started = new Map<ClusterName, Promise<RemoteMethods>>();
let lockQueue: Promise<unknown> = Promise.resolve();

async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [, name, method] = (request.url ?? '').split('/') as [
    string,
    ClusterName,
    keyof RemoteMethods | 'lock',
  ];
  const args = (await json(request)) as [];
  if (method === 'lock') {
    // The lock is held until the connection closes, so a worker that dies releases it too.
    const closed = once(response, 'close');
    lockQueue = lockQueue.then(() => (response.flushHeaders(), closed));
    return;
  }
  const methods = started.get(name) ?? CLUSTERS[name]().then(methodsOf);
  started.set(name, methods);
  const call: () => unknown = (await methods)[method];
  response.end(JSON.stringify((await call(...args)) ?? null));
}

const socket = new ProcessScope().path('clusters.sock');
const server = createServer((request, response) => {
  serve(request, response).catch((error: Error) => response.writeHead(500).end(error.stack));
});
await once(server.listen(socket), 'listening');
// Every program and directory of a control plane is removed when the process that started it ends.
process.on('disconnect', () => process.exit());
process.send?.(socket);
