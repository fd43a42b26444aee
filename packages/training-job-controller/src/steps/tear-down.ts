import { type ChildPlan, combine, release } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { deleteRunChildResources } from '../child-resources/reconcile.ts';
import type { ReconcileContext } from '../engine.ts';
import { stopIdlePods } from '../in-place/idle-pods.ts';
import { deletePods, podsToStop, stopPods, stopRemainingPods } from '../pods/plan-pods.ts';
import { lastIncident } from '../recovery/history.ts';
import { deleteJobServices } from '../services/services.ts';
import { finalConditionOf } from '../status/conditions.ts';

/** It ends the Failed message in place of the record's `stopsPods`, if the record could not be written. */
export const PODS_STOPPED = ' Its remaining pods are stopped.';

function keepsLogs({ framework, job, status }: ReconcileContext): boolean {
  const { type, reason } = finalConditionOf(status) ?? {};
  if (type !== 'Failed' || !framework.upstreamCompat?.keepsLogsOfFailedJob) return false;
  return reason === 'DeadlineExceeded' || job.policy.restartScope === 'job';
}

const mustStopPods = (context: ReconcileContext): boolean =>
  !!lastIncident(context.record)?.stopsPods ||
  !!finalConditionOf(context.status)?.message?.endsWith(PODS_STOPPED) ||
  keepsLogs(context);

/**
 * Deletes the children that a suspended or finished job should not have, other than a batch Job and its pods. An unknown
 * `cleanPodPolicy` deletes no pod.
 */
export function tearDown(context: ReconcileContext, policy: string | undefined): ChildPlan {
  const { job, pods, writeLimit } = context;
  const cleanPodPolicy = policy === 'Running' && keepsLogs(context) ? 'None' : policy;
  // Deleting a pod loses its logs. So unless all pods are to go, one that a policy wants stopped is not deleted.
  const toStop = cleanPodPolicy === 'All' ? [] : podsToStop(context);
  const stops = { actions: stopPods(toStop, writeLimit) };
  if (cleanPodPolicy !== 'All' && cleanPodPolicy !== 'Running') {
    // Those include any pod of which only the sidecars run.
    const remaining = mustStopPods(context) ? stopRemainingPods(context) : [];
    const others = combine(stops, { actions: stopIdlePods(context) });
    return combine(remaining.length > 0 ? { actions: remaining } : others, deleteRunChildResources(context));
  }

  const kept = new Set(toStop.map(({ pod }) => pod));
  const toDelete = pods.owned.filter(
    (pod) => cleanPodPolicy === 'All' || (['Pending', 'Running'].includes(pod.phase) && !kept.has(pod)),
  );
  return combine(
    stops,
    { actions: pods.release.slice(0, writeLimit).map((pod) => release(Pods, pod, job)) },
    { actions: deletePods(toDelete, writeLimit) },
    deleteJobServices(context),
    deleteRunChildResources(context),
  );
}
