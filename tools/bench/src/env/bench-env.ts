import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type KubeClient, loadCredentials, Namespaces, ServiceAccounts } from '@muster/kube-client';
import { type ControlPlaneOptions, installCrds, startControlPlane } from '@muster/local-cluster';
import { inParallel } from '../work/in-parallel.ts';
import { NAMESPACE, podsOf } from '../work/jobs.ts';
import { setPodStatuses } from '../work/pod-status.ts';
import { Jobs, populate } from '../work/writes.ts';

/** The API server holds back each create for 2 s while its CRD is younger than this. */
const YOUNG_CRD_MS = 2_000;
const WARM_UP_REPLICAS = 100;

/** All that plain `node:https` needs in order to reach the API server. */
export interface Endpoint {
  readonly server: string;
  readonly tls: Readonly<Record<'ca' | 'cert' | 'key', string | undefined>>;
  /** A ServiceAccount's token, in place of a client certificate. */
  readonly token?: string;
}

/** A warm control plane, for one trial. */
export interface BenchEnv {
  readonly cluster: Awaited<ReturnType<typeof startControlPlane>>;
  readonly client: KubeClient;
  readonly endpoint: Endpoint;
}

export interface Scope {
  readonly signal: AbortSignal;
  /** Registers a clean-up for the end of the trial, however it ends. Clean-ups run in reverse order. */
  defer(cleanUp: () => unknown): void;
}

export interface BenchEnvOptions extends ControlPlaneOptions {
  /** As YAML. Those that `kubectl muster crds` prints by default. */
  readonly crds?: string | undefined;
}

export async function startBenchEnv(
  { signal, defer }: Scope,
  { crds, ...options }: BenchEnvOptions = {},
): Promise<BenchEnv> {
  // kube-controller-manager's endpoint controllers would add the same load to every contender, and so pull each
  // ratio towards 1.
  const cluster = await startControlPlane({ ...options, controllerManager: false, signal });
  defer(() => cluster.stop());
  const access = { kubeconfig: cluster.kubeconfig, env: {} };
  const client = connect({ ...access, userAgent: 'muster-bench' });
  defer(() => client.close());

  await installCrds(cluster, crds);
  await client.submit(Namespaces, { metadata: { name: NAMESPACE } }, { signal });
  if (options.serviceAccountAdmission) {
    for (const namespace of [NAMESPACE, 'default'])
      await client.submit(ServiceAccounts, { metadata: { namespace, name: 'default' } }, { signal });
  }
  await Promise.all([warmUp(client, signal), sleep(YOUNG_CRD_MS, undefined, { signal })]);

  const { ca, cert, key } = await loadCredentials(access).identify();
  return { cluster, client, endpoint: { server: cluster.server, tls: { ca, cert, key } } };
}

/** Takes the API server through every path that will be timed, and leaves nothing for an operator to see. */
async function warmUp(client: KubeClient, signal: AbortSignal): Promise<void> {
  const namespace = 'default';
  const params = { namespace, name: 'warm-up', replicas: WARM_UP_REPLICAS };
  const children = await populate(client, params, signal);
  await setPodStatuses(client, podsOf(params).slice(0, 10), 'Running', { namespace, signal });
  await inParallel(children, ({ resource, object }) => client.delete(resource, object.metadata, { signal }));
  await client.delete(Jobs, params, { signal });
}

/** Runs `work`, and then whatever it has deferred. */
export async function withScope<T>(signal: AbortSignal, work: (scope: Scope) => Promise<T>): Promise<T> {
  const cleanUps: (() => unknown)[] = [];
  try {
    return await work({ signal, defer: (cleanUp) => cleanUps.unshift(cleanUp) });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}
