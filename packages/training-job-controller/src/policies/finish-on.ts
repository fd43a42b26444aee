import { normal, warning } from '@muster/controller-runtime';
import { isTerminating } from '@muster/labels';
import type { Group, Job } from '../job.ts';
import { type CachedPod, hasEnded } from '../pods/cached-pod.ts';
import type { JobPolicy } from '../policy.ts';

/** `muster/finish-on: main-container`: a pod has ended once its main container has, and its sidecars are then stopped. */
export const finishOn: JobPolicy = {
  podPhase({ job, record }, pod, group, index) {
    // Stopping a pod makes it Failed. Its recorded success must stand, even if the annotation has since been removed.
    if (pod.isStopping && record.succeeded.get(group.type)?.has(index)) return 'Succeeded';
    // The container of an evicted or preempted pod may exit with 0 without having finished its work.
    return pod.disruption?.reason === undefined ? phaseByMainContainer(job, group, pod) : undefined;
  },

  podsToStop({ job, pods }) {
    if (job.policy.finishOn !== 'main-container') return [];
    const onlySidecarsRun = job.groups.flatMap((group) =>
      [...(pods.replicas.get(group.type)?.values() ?? [])].filter(
        (pod) => !hasEnded(pod.phase) && !isTerminating(pod) && phaseByMainContainer(job, group, pod),
      ),
    );
    return onlySidecarsRun.map((pod) => {
      const { name } = pod.metadata;
      return {
        pod,
        onSuccess: [
          normal('StoppedSidecars', `Stopped the sidecars of pod ${name}, whose main container has ended`),
        ],
        onFailure: [warning('FailedStopPod', `Could not stop the sidecars of pod ${name}`)],
      };
    });
  },
};

/** Succeeded or Failed if the main container has exited, and the kubelet is not going to start it again. */
function phaseByMainContainer(
  { policy }: Job,
  { mainContainer, restartPolicy }: Group,
  pod: CachedPod,
): string | undefined {
  if (policy.finishOn !== 'main-container' || restartPolicy === 'Always') return undefined;
  const code = pod.exits?.find(({ container }) => container === mainContainer)?.code;
  if (code === 0) return 'Succeeded';
  return code === undefined || restartPolicy === 'OnFailure' ? undefined : 'Failed';
}
