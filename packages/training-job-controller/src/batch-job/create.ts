import { type ChildPlan, normal, reconcileChild, waiting } from '@muster/controller-runtime';
import type { JobSpec } from '@muster/kubernetes-api/batch/v1';
import { isTerminating } from '@muster/labels';
import type { ReconcileContext } from '../engine.ts';
import type { Group } from '../job.ts';
import { buildPod, templateWarnings } from '../pods/build-pod.ts';
import { annotatedGraceSeconds } from '../recovery/grace.ts';
import { batchJobLimit } from './limits.ts';
import { batchJobs } from './source.ts';

/** Creates the Job of a replica that has neither a pod nor a Job. */
export function createBatchJob(context: ReconcileContext, group: Group): ChildPlan {
  const { job, batch, observed } = context;
  if (!batch || batch.job) return {};
  const name = job.podName(group.type);
  // Two pods with one hostname would share a DNS name, and the old one could reach the new workers.
  if (batch.otherPods.length > 0 && !observed.find(batchJobs, name)) {
    const message = `A pod of an earlier Job ${name} still exists; delete any that the garbage collector leaves.`;
    return batch.otherPods.every(isTerminating) ? {} : { events: [waiting('WaitingForLeftovers', message)] };
  }
  return reconcileChild(
    job,
    observed,
    batchJobs,
    { metadata: { name, labels: { app: job.name } }, spec: specOf(context, group) },
    {
      onCreated: () => [
        normal('SuccessfulCreateJob', `Created Job ${name}`),
        ...templateWarnings(context, group),
      ],
    },
  );
}

/** It has no `ttlSecondsAfterFinished`: a Job that vanished before its end was seen would be created, and run, again. */
function specOf(context: ReconcileContext, group: Group): JobSpec {
  const backoffLimit = batchJobLimit(context);
  const { activeDeadlineSeconds } = context.job.runPolicy;
  const graceSeconds = annotatedGraceSeconds(context.job);
  const { metadata, spec } = buildPod(context, group, 0);
  return {
    ...(backoffLimit !== undefined && { backoffLimit }),
    ...(activeDeadlineSeconds !== undefined && { activeDeadlineSeconds }),
    podReplacementPolicy: 'Failed',
    template: {
      metadata: {
        labels: metadata.labels,
        ...(metadata.annotations && { annotations: metadata.annotations }),
      },
      // The garbage collector deletes the Job's pod in a restart, and gives it no grace period but its own.
      spec: graceSeconds === undefined ? spec : { ...spec, terminationGracePeriodSeconds: graceSeconds },
    },
  };
}
