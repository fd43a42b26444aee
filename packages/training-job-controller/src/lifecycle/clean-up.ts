import { type DeleteAction, normal, type Plan, warning } from '@muster/controller-runtime';
import type { JobCondition, JobStatus } from '@muster/crd-schema';
import { jobResource } from '../job-source.ts';
import type { Scene } from '../scene.ts';
import { title } from '../status/status.ts';
import { tearDown } from './tear-down.ts';

/** One pass over a finished job. Its status is final and is never written again. */
export function cleanUp(scene: Scene, ending: JobCondition): Plan<JobStatus> {
  const expiry = expiryOf(scene, ending);
  if (expiry !== undefined && scene.now >= expiry) return { actions: [deleteJob(scene)] };
  return { ...tearDown(scene, scene.job.runPolicy.cleanPodPolicy), wakeAt: expiry };
}

function expiryOf({ job, status }: Scene, ending: JobCondition): number | undefined {
  const seconds = job.runPolicy.ttlSecondsAfterFinished;
  // The Go operator left some failed jobs without a completion time.
  const endedAt = Date.parse(status.completionTime ?? ending.lastTransitionTime ?? '');
  return seconds === undefined || seconds < 0 || Number.isNaN(endedAt) ? undefined : endedAt + seconds * 1000;
}

function deleteJob({ framework, job }: Scene): DeleteAction {
  const { namespace, name, uid } = job;
  return {
    verb: 'delete',
    resource: jobResource(framework.kind),
    target: { namespace, name, uid },
    onSuccess: [
      normal('SuccessfulDeleteJob', `Deleted ${title(job)}, as its ttlSecondsAfterFinished has passed`),
    ],
    onFailure: [warning('FailedDeleteJob', `Could not delete ${title(job)}`)],
  };
}
