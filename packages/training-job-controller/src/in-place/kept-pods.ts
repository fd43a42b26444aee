import { isTerminating } from '@muster/labels';
import type { Group } from '../job.ts';
import { type CachedPod, hasEnded } from '../pods/cached-pod.ts';
import { podsOfAttempt } from '../pods/dependencies.ts';
import type { ReplicaState } from '../pods/replica-states.ts';
import type { RecoveryContext } from '../policy.ts';
import { pendingDeletionOf } from '../record/pending-deletions.ts';
import { currentAttempt, isFromBefore } from '../recovery/attempt.ts';
import { specHashOf } from './wrap-pod.ts';

export interface PodOfGroup {
  readonly pod: CachedPod;
  readonly group: Group;
}

/** A job's pods during a restart in place. */
export interface SortedPods {
  /** Pods of the attempt that has ended, which stay. */
  readonly kept: readonly PodOfGroup[];
  /** Pods that were created during this restart, and have run no attempt. */
  readonly replacements: readonly PodOfGroup[];
  /** A replacement that has failed, if there is one. */
  readonly failedReplacement: CachedPod | undefined;
  /** All the others, which have to be gone before the next attempt starts. */
  readonly toDelete: readonly CachedPod[];
}

export function sortPods(context: RecoveryContext): SortedPods {
  const { job, record, pods } = context;
  const kept: PodOfGroup[] = [];
  const replacements: PodOfGroup[] = [];
  let failedReplacement: CachedPod | undefined;
  // The Job controller counts a container's restarts against a limit that cannot be changed, so a batch Job is never kept.
  for (const group of job.groups.filter(({ inBatchJob }) => !inBatchJob)) {
    for (const [index, pod] of pods.replicas.get(group.type) ?? []) {
      const isLeaving = isTerminating(pod) || pendingDeletionOf(record, group.type, index, pod) !== undefined;
      if (isLeaving || pod.wrapper?.specHash !== specHashOf(job)) continue;
      const replica: ReplicaState = {
        type: group.type,
        index,
        group,
        pod,
        state: 'running',
        isPresent: true,
      };
      const isHealthy = canRunAgain(context, replica, pod);
      if (isFromBefore(pod, currentAttempt(record))) {
        if (isHealthy && !isBetterReplaced(context, group, pod)) kept.push({ pod, group });
      } else if (isHealthy) replacements.push({ pod, group });
      else failedReplacement ??= pod;
    }
  }
  const staying = new Set([...kept, ...replacements].map(({ pod }) => pod));
  return {
    kept,
    replacements,
    failedReplacement,
    toDelete: podsOfAttempt(context).filter((pod) => !staying.has(pod)),
  };
}

function canRunAgain(context: RecoveryContext, replica: ReplicaState, pod: CachedPod): boolean {
  const { framework, policies } = context;
  const { wrapper, phase, isStopping, exits = [], crashes = [] } = pod;
  if (hasEnded(phase) || isStopping || wrapper?.sharesProcesses) return false;
  // A sidecar keeps a pod Running although its main container has ended for good.
  if (exits.some(({ container, isRestarted }) => container === wrapper?.container && !isRestarted))
    return false;
  if (crashes.some(({ container, isInit }) => isInit && container !== framework.waitingContainer))
    return false;
  return policies.every((policy) => !policy.replicaFailure?.(context, replica, pod));
}

function isBetterReplaced(context: RecoveryContext, { type }: Group, pod: CachedPod): boolean {
  if (context.framework.replacedTypes?.includes(type)) return true;
  // A pending pod may be starting the old attempt at this moment, so only its wrapper's answer would show that it is safe.
  // That never comes if one of its init containers waits for a peer's process.
  return pod.phase === 'Pending' || context.policies.some((policy) => policy.replacesPod?.(context, pod));
}
