// A kubelet starts a crashed container only when it syncs the pod. After a back-off it does that by a timer of its own, up
// to 15 s late, and at once if the pod changes.

import { earliest, type PatchAction } from '@muster/controller-runtime';
import { refreshPod } from '../child-resources/refresh-volumes.ts';
import { type CachedPod, wrapperCrash } from '../pods/cached-pod.ts';

/** The kubelet's first back-offs. Before they grow further, the job re-creates its pods. */
const BACK_OFFS_MS = [10_000, 20_000];

/** Changes each pod whose container is still down when a back-off would end. */
export function endBackOffs(
  pods: readonly CachedPod[],
  now: number,
): { readonly actions: PatchAction[]; readonly requeueAt: number | undefined } {
  const plans = pods.flatMap((pod) => {
    const crashedAt = pod.wrapper?.isDown ? wrapperCrash(pod)?.seenAt : undefined;
    if (crashedAt === undefined) return [];
    const ends = BACK_OFFS_MS.map((ms) => crashedAt + ms);
    const ended = ends.findLast((at) => at <= now);
    const isDue = ended !== undefined && pod.wrapper?.refreshed !== String(ended);
    return [{ actions: isDue ? [refreshPod(pod, String(ended))] : [], next: ends.find((at) => at > now) }];
  });
  return {
    actions: plans.flatMap(({ actions }) => actions),
    requeueAt: earliest(...plans.map(({ next }) => next)),
  };
}
