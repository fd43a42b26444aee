import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { acquireLock, callClusterOwner, type Cluster, run } from '@muster/local-cluster';
import { parse, stringify } from 'yaml';
import type { ClusterName } from './definitions.fixture.ts';
import type { RemoteMethods } from './server.fixture.ts';

/** Calls the process that owns the shared control planes. */
export function callServer<Method extends keyof RemoteMethods>(
  name: ClusterName,
  method: Method,
  ...args: Parameters<RemoteMethods[Method]>
): Promise<Awaited<ReturnType<RemoteMethods[Method]>>> {
  return callClusterOwner(method, name, ...args);
}

/** One file's handle on a shared control plane. Its `stop` removes the file's directory and releases its lock. */
export async function joinCluster(name: ClusterName): Promise<Cluster> {
  const description = await callServer(name, 'describe');
  const unlock = name === 'exclusive' ? await acquireLock(name) : undefined;
  const directory = mkdtempSync(join(tmpdir(), 'muster-test-'));
  return {
    ...description,
    directory,
    kubectl: kubectlWith(description, description.kubeconfig),
    kubeconfigFor: (user, groups = []) => callServer(name, 'kubeconfigFor', user, groups),
    async restartApiServer({ whileDown } = {}) {
      if (!unlock)
        throw new Error(`Other files are using the control plane '${name}'. Restart 'exclusive' instead.`);
      await callServer(name, 'stopApiServer');
      try {
        await whileDown?.();
      } finally {
        await callServer(name, 'startApiServer');
      }
    },
    async stop() {
      unlock?.();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

/** The same cluster, with a kubectl that uses this namespace unless a command or a manifest names another. */
export function withKubectlNamespace(cluster: Cluster, namespace: string): Cluster {
  const config = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  config.contexts[0].context.namespace = namespace;
  const kubeconfig = join(cluster.directory, 'kubectl.kubeconfig');
  writeFileSync(kubeconfig, stringify(config));
  return { ...cluster, kubectl: kubectlWith(cluster, kubeconfig) };
}

function kubectlWith(
  cluster: Pick<Cluster, 'kubeconfig' | 'kubectlPath'>,
  kubeconfig: string,
): Cluster['kubectl'] {
  // HOME is the control plane's own directory, so that all files share kubectl's discovery cache.
  const env = { PATH: process.env.PATH, HOME: dirname(cluster.kubeconfig), KUBECONFIG: kubeconfig };
  return (args, options) => run([cluster.kubectlPath, ...args], { input: options?.input, env });
}
