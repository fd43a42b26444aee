import { isDeepStrictEqual } from 'node:util';
import {
  combine,
  type DeleteAction,
  normal,
  type Plan,
  type StatusWrite,
  warning,
} from '@muster/controller-runtime';
import type { JobCondition, JobStatus } from '@muster/crd-schema';
import { stopBatchJob } from '../batch-job/lifecycle.ts';
import { parseTime } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import { jobResource } from '../job-source.ts';
import type { StepOf } from '../state-machine.ts';
import { runningPodCount } from '../status/counts.ts';
import { title } from '../status/status.ts';
import { tearDown } from './tear-down.ts';

export function cleanUp(context: ReconcileContext, { condition }: StepOf<'CleanUp'>): Plan<JobStatus> {
  const expiresAt = expiryOf(context, condition);
  if (expiresAt !== undefined && context.now >= expiresAt) return { actions: [deleteJob(context)] };
  const children = combine(
    { actions: stopBatchJob(context) },
    tearDown(context, context.job.runPolicy.cleanPodPolicy),
  );
  const status = statusAsPodsStop(context);
  return {
    ...children,
    ...(status && { status, withoutStatus: { actions: children.actions } }),
    requeueAt: expiresAt,
  };
}

/** A finished job's status is final, except that a kind which counts running pods shows that they have stopped. */
function statusAsPodsStop(context: ReconcileContext): StatusWrite<JobStatus> | undefined {
  const { status, framework, batch } = context;
  if (!framework.upstreamCompat?.countsRunningPods) return undefined;
  const stored = status.replicaStatuses ?? {};
  const replicaStatuses = Object.fromEntries(
    Object.entries(stored).map(([type, { active: wasActive = 0, failed: hadFailed = 0, ...rest }]) => {
      const active = Math.min(wasActive, runningPodCount(context, type));
      // A batch Job counts the pod that it has deleted only once that has stopped.
      const failed = Math.max(
        hadFailed,
        (type === batch?.group.type && batch.job?.failedReason !== undefined && batch.job.failed) || 0,
      );
      return [type, { ...rest, ...(active > 0 && { active }), ...(failed > 0 && { failed }) }];
    }),
  );
  if (isDeepStrictEqual(replicaStatuses, stored)) return undefined;
  // Clients wait for the last pod to stop, so only that is written at once.
  const canWait = Object.values(replicaStatuses).some(({ active }) => active);
  return { value: { ...status, replicaStatuses }, canWait };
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
