import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Cluster, run } from '@muster/local-cluster';
import { parse, stringify } from 'yaml';
import type { ClusterName } from './definitions.fixture.ts';
import type { RemoteMethods } from './server.fixture.ts';

async function send(name: ClusterName, method: string, args: unknown[]): Promise<IncomingMessage> {
  const socketPath = process.env.MUSTER_CLUSTERS_SOCKET;
  if (!socketPath) throw new Error('Run this file with: npm test -w test/control-plane -- FILE');
  const sent = request({ socketPath, method: 'POST', path: `/${name}/${method}`, agent: false });
  const [response] = await once(sent.end(JSON.stringify(args)), 'response');
  return response;
}

/** Calls the process that owns the shared control planes. */
export async function callServer<Method extends keyof RemoteMethods>(
  name: ClusterName,
  method: Method,
  ...args: Parameters<RemoteMethods[Method]>
): Promise<Awaited<ReturnType<RemoteMethods[Method]>>> {
  const response = await send(name, method, args);
  const body = await text(response);
  if (response.statusCode !== 200)
    throw new Error(`${method} failed for the control plane '${name}': ${body}`);
  return JSON.parse(body);
}

/** One file's handle on a shared control plane. Its `stop` removes the file's directory and releases its lock. */
export async function joinCluster(name: ClusterName): Promise<Cluster> {
  const description = await callServer(name, 'describe');
  const lock = name === 'exclusive' ? await send(name, 'lock', []) : undefined;
  const directory = mkdtempSync(join(tmpdir(), 'muster-test-'));
  return {
    ...description,
    directory,
    kubectl: kubectlWith(description, description.kubeconfig),
    kubeconfigFor: (user, groups = []) => callServer(name, 'kubeconfigFor', user, groups),
    async restartApiServer({ whileDown } = {}) {
      if (!lock)
        throw new Error(`Other files are using the control plane '${name}'. Restart 'exclusive' instead.`);
      await callServer(name, 'stopApiServer');
      try {
        await whileDown?.();
      } finally {
        await callServer(name, 'startApiServer');
      }
    },
    async stop() {
      lock?.destroy();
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
