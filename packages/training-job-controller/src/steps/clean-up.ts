import { type DeleteAction, normal, type Plan, warning } from '@muster/controller-runtime';
import type { JobCondition, JobStatus } from '@muster/crd-schema';
import { parseTime } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import { jobResource } from '../job-source.ts';
import type { StepOf } from '../state-machine.ts';
import { title } from '../status/status.ts';
import { tearDown } from './tear-down.ts';

/** A finished job's status is final, so this plan never has one. */
export function cleanUp(context: ReconcileContext, { condition }: StepOf<'CleanUp'>): Plan<JobStatus> {
  const expiresAt = expiryOf(context, condition);
  if (expiresAt !== undefined && context.now >= expiresAt) return { actions: [deleteJob(context)] };
  return { ...tearDown(context, context.job.runPolicy.cleanPodPolicy), requeueAt: expiresAt };
}

function expiryOf({ job, status }: ReconcileContext, finalCondition: JobCondition): number | undefined {
  const seconds = job.runPolicy.ttlSecondsAfterFinished;
  // Kubeflow's operator leaves some failed jobs without a completion time.
  const finishedAt = parseTime(status.completionTime ?? finalCondition.lastTransitionTime);
  return seconds === undefined || seconds < 0 || finishedAt === undefined
    ? undefined
    : finishedAt + seconds * 1000;
}

function deleteJob({ framework, job }: ReconcileContext): DeleteAction {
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
