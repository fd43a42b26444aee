import { join } from 'node:path';
import { connect, type KubeClient } from '@muster/kube-client';
import {
  installCrds,
  type JobSetOptions,
  type NodeCluster,
  startJobSet,
  startNode,
} from '@muster/local-cluster';
import { killWithScope, launchMuster } from '../contenders/operators.ts';
import type { Scope } from '../env/bench-env.ts';
import { jobOf } from '../work/jobs.ts';
import { SCRIPTS, type Workload } from './workloads.ts';

/** A full node on which every contender's controller runs. */
export interface RecoveryEnv {
  readonly node: NodeCluster;
  readonly client: KubeClient;
  /** The path of `SCRIPTS` in a container. */
  readonly scripts: string;
  /** The folder in which each trial has one of its own. */
  readonly trials: { readonly onHost: string; readonly inPods: string };
}

export async function startRecoveryEnv(
  { image }: Workload,
  jobset: JobSetOptions | undefined,
  scope: Scope,
): Promise<RecoveryEnv> {
  const { signal, defer } = scope;
  // This is the kubelet's own default. The local node's shorter period could hide a late instruction to the wrapper.
  const node = await startNode({ images: [image], syncFrequency: '1m', signal });
  defer(() => node.stop());
  const client = connect({ kubeconfig: node.kubeconfig, env: {}, userAgent: 'muster-bench' });
  defer(() => client.close());
  if (jobset) await startJobSet(node, jobset);
  await installCrds(node);
  killWithScope(await launchMuster(node, { signal }), scope);
  await untilKindsDiscovered(node);
  const onHost = join(node.directory, 'trials');
  const trials = { onHost, inPods: await node.share(onHost, { writable: true }) };
  return { node, client, scripts: await node.share(SCRIPTS), trials };
}

/**
 * The garbage collector looks for new kinds every 30 s. Until then it might be slow to remove the children of a job,
 * which is part of JobSet's restart. Ours are installed last, so it is ready once it has removed a PyTorchJob.
 */
async function untilKindsDiscovered({ kubectl }: NodeCluster): Promise<void> {
  const job = jobOf({ namespace: 'default', name: 'discovered', replicas: 2, runPolicy: { suspend: true } });
  const input = JSON.stringify(job);
  await kubectl(['create', '--filename=-'], { input });
  await kubectl(['delete', '--filename=-', '--cascade=foreground', '--timeout=2m'], { input });
}
