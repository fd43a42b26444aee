import { TrainingAnnotation, type TrainingRecord } from '@muster/crd-schema';
import { isTerminating, type Labels, replicaTypeOf } from '@muster/labels';
import type { EnvVar } from '@muster/kubernetes-api/core/v1';
import type { Job } from '../job.ts';
import type { Census } from '../pods/census.ts';
import type { Failure } from '../recovery/failure.ts';
import type { Scene } from '../scene.ts';
import { upIn } from '../status/status.ts';

/**
 * Whether a `Never` replica's failure restarts the job. That is most kinds' default, so a job that asks for whole-job
 * restarts means it. An administrator's default must not turn every such job into one that retries for ever.
 */
export function restartsNever({ policy, annotations }: Job): boolean {
  return policy.restartScope === 'job' && annotations[TrainingAnnotation.restartScope] === 'job';
}

/** How a pod learns its attempt's number, which starts at 1. */
export function attemptOf(
  { policy }: Job,
  { incidents = 0 }: TrainingRecord,
): { annotations: Labels; env: EnvVar[] } | undefined {
  const value = String(incidents + 1);
  return policy.restartScope === 'job'
    ? { annotations: { 'muster/attempt': value }, env: [{ name: 'MUSTER_ATTEMPT', value }] }
    : undefined;
}

/** A job with no pods has nothing to restart, as when its manifest was copied with the request. */
export function requestedRestart({ job, recollection, pods }: Scene): Failure | undefined {
  const { restartRequested } = job.policy;
  const isAsked =
    restartRequested !== undefined &&
    restartRequested !== recollection.record.served &&
    pods.owned.length > 0;
  return isAsked
    ? { manner: 'attempt', reasons: ['Requested'], summary: 'a restart was asked for' }
    : undefined;
}

/** A pod that went while no operator ran leaves no trace but the stored counts, by which its type was complete. */
export function vanishedPod(scene: Scene, census: Census): Failure | undefined {
  const { job, status, observed, sources, pods } = scene;
  if (job.policy.restartScope !== 'job' || !job.isBuildable) return undefined;
  for (const { type, replicas } of job.groups) {
    // Just after a scale-down, the counts still have the pods that are about to go.
    const surplus = pods.surplus.filter(
      (pod) => !isTerminating(pod) && replicaTypeOf(pod) === type.toLowerCase(),
    );
    const wasComplete = upIn(status.replicaStatuses?.[type]) - surplus.length >= replicas;
    for (let index = 0; index < replicas && wasComplete; index += 1) {
      if (census.member(type, index) || observed.find(sources.pods, job.podName(type, index))) continue;
      const summary = `pod ${job.podName(type, index)} was deleted while no operator ran`;
      return { manner: 'attempt', reasons: ['Deleted', 'Disrupted'], summary };
    }
  }
  return undefined;
}
