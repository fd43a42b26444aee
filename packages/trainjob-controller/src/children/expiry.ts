import { deleteChildren, type Plan } from '@muster/controller-runtime';
import { deletePods, hasEnded, type ReconcileContext } from '@muster/training-job-controller/engine';
import { resolvedOf } from '../resolved-of.ts';
import { claims } from './claims.ts';
import { service } from './service.ts';

/** A runtime's `ttlSecondsAfterFinished` would delete the JobSet. So it deletes what that would own, and not the TrainJob. */
export function expireChildren(context: ReconcileContext): Pick<Plan, 'actions' | 'requeueAt'> {
  const { job, status, pods, observed, writeLimit, now } = context;
  const { ttlSecondsAfterFinished: seconds } = resolvedOf(job);
  if (seconds === undefined || status.completionTime === undefined) return {};
  const expiresAt = Date.parse(status.completionTime) + seconds * 1000;
  if (!(now >= expiresAt)) return { requeueAt: expiresAt };
  // The job's `cleanPodPolicy` deals with the pods that still run.
  const ended = pods.owned.filter(({ phase }) => hasEnded(phase));
  return {
    actions: [
      ...deletePods(ended, writeLimit),
      ...deleteChildren(job, observed, service.source),
      ...deleteChildren(job, observed, claims),
    ],
  };
}
