import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type KubeClient, loadCredentials, Namespaces } from '@muster/kube-client';
import { type Cluster, installCrds, startControlPlane } from '@muster/local-cluster';
import { inParallel } from '../work/in-parallel.ts';
import { NAMESPACE, podsOf } from '../work/jobs.ts';
import { report } from '../work/kubelet.ts';
import { Jobs, populate } from '../work/writes.ts';

/** The API server holds back each create for 2 s while its CRD is younger than this. */
const YOUNG_CRD_MS = 2_000;
const WARM_UP_REPLICAS = 100;

/** All that plain `node:https` needs in order to be the administrator. */
export interface Endpoint {
  readonly server: string;
  readonly tls: Readonly<Record<'ca' | 'cert' | 'key', string | undefined>>;
}

/** A warm control plane, for one trial. */
export interface Stage {
  readonly cluster: Cluster;
  readonly client: KubeClient;
  readonly endpoint: Endpoint;
}

export interface Lifetime {
  readonly signal: AbortSignal;
  /** Runs when the trial ends, however it ends, last one first. */
  defer(undo: () => unknown): void;
}

export async function setStage({ signal, defer }: Lifetime): Promise<Stage> {
  // Its endpoint controllers would add the same load to every contender, and so pull each ratio towards 1.
  const cluster = await startControlPlane({ controllerManager: false, signal });
  defer(() => cluster.stop());
  const access = { kubeconfig: cluster.kubeconfig, env: {} };
  const client = connect({ ...access, userAgent: 'muster-bench' });
  defer(() => client.close());

  await installCrds(cluster);
  await client.submit(Namespaces, { metadata: { name: NAMESPACE } }, { signal });
  await Promise.all([warmUp(client, signal), sleep(YOUNG_CRD_MS, undefined, { signal })]);

  const { ca, cert, key } = await loadCredentials(access).identify();
  return { cluster, client, endpoint: { server: cluster.server, tls: { ca, cert, key } } };
}

/** Takes the API server through every path that will be timed, and leaves nothing for an operator to see. */
async function warmUp(client: KubeClient, signal: AbortSignal): Promise<void> {
  const namespace = 'default';
  const order = { namespace, name: 'warm-up', replicas: WARM_UP_REPLICAS };
  const children = await populate(client, order, signal);
  await report(client, podsOf(order).slice(0, 10), 'Running', { namespace, signal });
  await inParallel(children, ({ resource, object }) => client.delete(resource, object.metadata, { signal }));
  await client.delete(Jobs, order, { signal });
}

/** Runs `work`, and then whatever it has deferred. */
export async function within<T>(signal: AbortSignal, work: (lifetime: Lifetime) => Promise<T>): Promise<T> {
  const undos: (() => unknown)[] = [];
  try {
    return await work({ signal, defer: (undo) => undos.unshift(undo) });
  } finally {
    for (const undo of undos) await undo();
  }
}
