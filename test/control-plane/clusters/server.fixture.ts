// The process that owns the shared control planes during a jest run. It starts each one when a test file first asks
// for it.
import { serveTestFiles } from '@muster/local-cluster';
import { type AppName, type ClusterName, CLUSTERS, type StartedCluster } from './definitions.fixture.ts';

export type RemoteMethods = ReturnType<typeof methodsOf>;

function methodsOf({ cluster, apps }: StartedCluster) {
  let finishRestart = async () => {};
  const app = (name: AppName) => {
    if (!apps) throw new Error(`${name} runs only in the control plane 'with-operators'`);
    return apps[name];
  };
  const exits: string[] = [];
  for (const [name, { exited, logs }] of Object.entries(apps ?? {})) {
    void exited.then(({ code, signal }) =>
      exits.push(`The shared ${name} ended with ${signal ?? code}. Its log ends:\n${logs().slice(-4000)}`),
    );
  }
  return {
    exits: () => exits,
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

await serveTestFiles({
  async call(method, [cluster, ...args]) {
    const name = cluster as ClusterName;
    const methods = started.get(name) ?? CLUSTERS[name]().then(methodsOf);
    started.set(name, methods);
    return Reflect.apply((await methods)[method as keyof RemoteMethods], undefined, args);
  },
});
