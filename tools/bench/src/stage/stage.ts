import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type KubeClient, loadCredentials, Namespaces } from '@muster/kube-client';
import { type Cluster, installCrds, startControlPlane } from '@muster/local-cluster';
import { largeJob } from '../scenarios/large-job.ts';
import type { Scenario } from '../scenarios/scenario.ts';
import { Jobs, plannedWrites } from '../scenarios/writes.ts';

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
  readonly namespace: string;
}

export interface Lifetime {
  readonly signal: AbortSignal;
  /** Runs when the trial ends, however it ends, last one first. */
  defer(undo: () => unknown): void;
}

export async function setStage({ job }: Scenario, { signal, defer }: Lifetime): Promise<Stage> {
  // Its endpoint controllers would add the same load to every contender, and so pull each ratio towards 1.
  const cluster = await startControlPlane({ controllerManager: false, signal });
  defer(() => cluster.stop());
  const access = { kubeconfig: cluster.kubeconfig, env: {} };
  const client = connect({ ...access, userAgent: 'muster-bench' });
  defer(() => client.close());

  await installCrds(cluster);
  const namespace = job.metadata?.namespace ?? 'default';
  await client.submit(Namespaces, { metadata: { name: namespace } }, { signal });
  await Promise.all([warmUp(client, signal), sleep(YOUNG_CRD_MS, undefined, { signal })]);

  const { ca, cert, key } = await loadCredentials(access).identify();
  return { cluster, client, namespace, endpoint: { server: cluster.server, tls: { ca, cert, key } } };
}

/** Takes the API server through every path that will be timed, and leaves nothing for an operator to see. */
async function warmUp(client: KubeClient, signal: AbortSignal): Promise<void> {
  const namespace = 'default';
  const job = await client.create(Jobs, largeJob(WARM_UP_REPLICAS, namespace).job, { signal });
  await Promise.all(
    plannedWrites(job).map(async ({ resource, object }) => {
      await client.delete(resource, await client.submit(resource, object));
    }),
  );
  await client.delete(Jobs, job.metadata, { signal });
}
