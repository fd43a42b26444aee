import { normal, type PatchAction, targetOf, warning } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import type { Group, Job } from '../job.ts';
import { type CachedPod, hasEnded } from '../pods/pod-source.ts';
import type { Scene } from '../scene.ts';

/** The phase that the main container's exit calls for, unless the kubelet is going to start it again. */
function phaseByMain(
  { policy }: Job,
  { mainContainer, restartPolicy }: Group,
  pod: CachedPod,
): string | undefined {
  const code =
    policy.finishOn === 'main-container'
      ? pod.exits?.find(({ container }) => container === mainContainer)?.code
      : undefined;
  if (code === undefined || restartPolicy === 'Always') return undefined;
  if (code === 0) return 'Succeeded';
  return restartPolicy === 'OnFailure' ? undefined : 'Failed';
}

/** The pod as it counts. `hasSucceeded` is the record's word, which outlasts the annotation for a pod that we have stopped. */
export function asFinished(job: Job, group: Group, pod: CachedPod, hasSucceeded = false): CachedPod {
  // A container that is told to stop may exit 0 without having finished.
  const wasInterrupted = pod.disruption?.reason !== undefined;
  const phase =
    hasSucceeded && pod.isStopping ? 'Succeeded' : wasInterrupted ? undefined : phaseByMain(job, group, pod);
  return phase === undefined || phase === pod.phase ? pod : { ...pod, phase };
}

/** Pods whose main container is done, and that only their sidecars keep running. */
export function leftoversOf({ job, pods }: Scene): CachedPod[] {
  if (job.policy.finishOn !== 'main-container') return [];
  return job.groups.flatMap((group) =>
    [...(pods.slots.get(group.type)?.values() ?? [])].filter(
      (pod) => !hasEnded(pod.phase) && !isTerminating(pod) && phaseByMain(job, group, pod),
    ),
  );
}

/** The kubelet stops a pod that is past its deadline, and keeps its logs. */
export function stopPods(pods: readonly CachedPod[], limit: number): PatchAction[] {
  return pods
    .filter(({ isStopping }) => !isStopping)
    .slice(0, limit)
    .map((pod) => ({
      verb: 'patch',
      resource: Pods,
      target: targetOf(pod),
      type: 'merge',
      body: { spec: { activeDeadlineSeconds: 1 } },
      onSuccess: [
        normal(
          'StoppedSidecars',
          `Stopped the sidecars of pod ${pod.metadata.name}, whose main container has ended`,
        ),
      ],
      onFailure: [warning('FailedStopPod', `Could not stop the sidecars of pod ${pod.metadata.name}`)],
    }));
}
