import { type KubeClient, Pods } from '@muster/kube-client';
import type { PodStatus } from '@muster/kubernetes-api/core/v1';
import { inParallel } from './in-parallel.ts';
import { NAMESPACE } from './jobs.ts';

export type Fate = 'Running' | 'Succeeded' | 'Killed';

/** Writes the status that a kubelet would. */
export function report(
  client: KubeClient,
  names: readonly string[],
  fate: Fate,
  { signal, namespace = NAMESPACE }: { readonly signal: AbortSignal; readonly namespace?: string },
): Promise<void> {
  return inParallel(names, (name) => {
    const patch = { type: 'merge', body: { status: statusOf(fate) } } as const;
    return client.patch(Pods, { namespace, name }, patch, { subresource: 'status', signal });
  });
}

function statusOf(fate: Fate): PodStatus {
  const now = new Date().toISOString().replace(/\.\d+Z$/, 'Z');
  const ready = fate === 'Running';
  const end = fate === 'Killed' ? { exitCode: 137, reason: 'Error' } : { exitCode: 0, reason: 'Completed' };
  return {
    phase: fate === 'Killed' ? 'Failed' : fate,
    conditions: ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) => ({
      type,
      status: ready || !type.endsWith('Ready') ? 'True' : 'False',
      lastTransitionTime: now,
    })),
    containerStatuses: [
      {
        name: 'pytorch',
        image: 'example.invalid/train:1',
        imageID: '',
        ready,
        restartCount: 0,
        state: ready ? { running: { startedAt: now } } : { terminated: { ...end, finishedAt: now } },
      },
    ],
  };
}
