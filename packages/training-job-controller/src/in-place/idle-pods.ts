import { type Action, normal, warning } from '@muster/controller-runtime';
import { isAtBarrier, wrapperCrash } from '../pods/cached-pod.ts';
import { endPods } from '../pods/plan-pods.ts';
import type { RecoveryContext } from '../policy.ts';

/** For a finished job. A wrapper that waits for the next attempt would hold its pod's accelerators for ever. */
export function stopIdlePods(context: RecoveryContext): Action[] {
  const idle = context.pods.owned.filter((pod) => isAtBarrier(pod) || wrapperCrash(pod));
  return endPods(context, idle, (pod) => ({
    pod,
    onSuccess: [normal('StoppedPod', `Stopped pod ${pod.metadata.name}, which waited for another attempt`)],
    onFailure: [warning('FailedStopPod', `Could not stop pod ${pod.metadata.name}`)],
  }));
}
