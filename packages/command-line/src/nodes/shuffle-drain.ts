import { ServerGuard } from '@muster/admission-webhook';
import type { Clock } from '@muster/controller-runtime';
import { memoryClient, MemoryCluster } from '@muster/controller-runtime/sandbox';
import { Nodes, Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { ShuffleWorkload } from '../cluster/workload.ts';
import { plural, someOf } from '../terminal/text.ts';
import type { DrainEffect } from './drain-effect.ts';
import { nameOf } from '../report/workload-name.ts';

const ignore = (): void => undefined;

/** Asks the webhook's own code, in memory, about each of the service's pods on the node. */
export async function shuffleDrainEffect(
  service: ShuffleWorkload,
  evicted: readonly Stored<Pod>[],
  node: string,
  clock: Clock,
): Promise<DrainEffect> {
  const cluster = new MemoryCluster({ now: () => clock.now() });
  cluster.put(service.kind, service.object);
  cluster.put(Nodes, { metadata: { name: node } });
  for (const pod of evicted) cluster.put(Pods, pod);
  const guard = new ServerGuard({
    client: memoryClient(cluster),
    cachedService: () => undefined,
    ignoreLastApps: false,
    clock,
    log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
  });
  const waiting: string[] = [];
  const forced: string[] = [];
  for (const { metadata } of evicted) {
    const { namespace, name, uid } = metadata;
    const object = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name } };
    const verdict = await guard.review({
      uid,
      operation: 'CREATE',
      subResource: 'eviction',
      namespace,
      name,
      object,
      dryRun: true,
    });
    if (!verdict.allowed) waiting.push(name);
    else if (verdict.warnings?.length) forced.push(name);
  }

  const effect = {
    ...nameOf(service),
    pods: evicted.map(({ metadata }) => metadata.name),
    retriesUsed: 0,
    accelerators: 0,
  };
  const wait = `The drain waits until no application has data on ${someOf(waiting, 3)}.`;
  if (forced.length > 0) {
    const loss = `Any data on ${someOf(forced, 3)} is lost, because of muster/force-delete.`;
    return { ...effect, outcome: 'LoseData', detail: waiting.length > 0 ? `${loss} ${wait}` : loss };
  }
  if (waiting.length > 0) return { ...effect, outcome: 'WaitForEmpty', detail: wait };
  return {
    ...effect,
    outcome: 'ReplacePods',
    detail: `No shuffle data is on its ${plural(evicted.length, 'pod')} here, so nothing waits.`,
  };
}
