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
  const status = withFewerActive(context);
  return {
    ...children,
    ...(status && { status, withoutStatus: { actions: children.actions } }),
    requeueAt: expiresAt,
  };
}

/** A finished job's status is final, except that a kind which counts running pods shows that they have stopped. */
function withFewerActive(context: ReconcileContext): StatusWrite<JobStatus> | undefined {
  const { status, framework } = context;
  if (!framework.upstreamCompat?.countsRunningPods) return undefined;
  const fallen = Object.entries(status.replicaStatuses ?? {}).flatMap(([type, { active = 0, ...rest }]) => {
    const running = runningPodCount(context, type);
    return running < active ? [[type, running > 0 ? { ...rest, active: running } : rest] as const] : [];
  });
  if (fallen.length === 0) return undefined;
  const replicaStatuses = { ...status.replicaStatuses, ...Object.fromEntries(fallen) };
  return { value: { ...status, replicaStatuses }, canWait: fallen.every(([, counts]) => 'active' in counts) };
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
