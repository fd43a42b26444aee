// A kubelet that is still refreshing a pod's volumes when the pod changes again can miss that change until its next
// periodic sync, a minute or more later. Any further change makes it refresh them at once.

import type { PatchAction } from '@muster/controller-runtime';
import { refreshPod } from '../child-resources/refresh-volumes.ts';
import type { CachedPod } from '../pods/cached-pod.ts';
import type { WrapperAnswers } from './wrapper-logs.ts';

/** An instruction that is not missed arrives within about a second. */
const FIRST_RETRY_MS = 2000;

/** Changes each pod whose log shows no sign of its instruction after 2 s, and again after 4 s, 8 s and so on. */
export function redeliver(pods: readonly CachedPod[], answers: WrapperAnswers | undefined): PatchAction[] {
  return pods.flatMap((pod) => {
    const { event, firstReadAt = 0, lastReadAt = 0 } = answers?.get(pod.metadata.uid) ?? {};
    const retry = Math.floor(Math.log2((lastReadAt - firstReadAt) / FIRST_RETRY_MS));
    const value = `${firstReadAt}-${retry}`;
    return event === undefined && retry >= 0 && value !== pod.wrapper?.refreshed
      ? [refreshPod(pod, value)]
      : [];
  });
}
