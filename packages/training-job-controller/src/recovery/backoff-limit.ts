import type { JobContext } from '../context.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import type { FailureDecision, RecoveryContext } from '../policy.ts';
import { replicaFailures } from './detect.ts';
import { crashOf, type Failure } from './failure.ts';
import { sortByLikeliestCause } from './root-cause.ts';
import { isFailureTolerated } from './tolerated.ts';

const REACHED = 'it has reached its backoff limit of';

export const reachedBackoffLimit = (limit: number): string => `${REACHED} ${limit}`;
/** Whether a step's or an incident's `limit` is this one. */
export const isBackoffLimit = (limit: string | undefined): boolean => limit?.startsWith(REACHED) ?? false;

export interface ExceededLimit {
  /** The failures that used it up, with the likeliest cause first. */
  readonly failures: readonly Failure[];
  /** A clause that completes "failed because". */
  readonly limit: string;
}

/** If one more whole-job restart would exceed `backoffLimit`, a clause that completes "failed because". */
export function exceededRestartLimit({ job, record }: JobContext): string | undefined {
  const limit = job.runPolicy.backoffLimit ?? Infinity;
  return record.replacements < limit ? undefined : reachedBackoffLimit(limit);
}

/**
 * The same for a job whose pods restart singly, with the failures that used up the limit. Containers that the kubelet
 * has restarted and pods that we have replaced count against it together.
 */
export function exceededBackoffLimit(
  context: RecoveryContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
): ExceededLimit | undefined {
  const { job, record, batch } = context;
  const limit = job.runPolicy.backoffLimit;
  if (limit === undefined) return undefined;

  // These pods are about to be replaced without a retry being used, and their restart counts go with them.
  const uncounted = new Set(
    decisions.filter(({ action }) => action === 'RestartFree').map(({ failure }) => failure.replica),
  );
  // With a batch Job the limit is that Job's, and the other replicas use it up only when we replace their pods.
  const restarted = batch
    ? []
    : replicas.all.filter((replica) => countedRestarts(replica) > 0 && !uncounted.has(replica));
  const restarts = restarted.reduce((sum, replica) => sum + countedRestarts(replica), 0);
  if (restarts > 0 && restarts >= limit) {
    return {
      failures: sortByLikeliestCause(
        restarted.flatMap((replica) => crashOf(replica) ?? []),
        context.logs,
      ),
      limit: `${reachedBackoffLimit(limit)}, with containers restarted ${restarts === 1 ? 'once' : `${restarts} times`}`,
    };
  }

  // A limit of 0 allows no failed pod at all, not even one that the job would otherwise tolerate.
  const tolerated =
    limit === 0 && !batch
      ? replicaFailures(context, replicas).filter(
          ({ kind, replica }) => kind === 'PodFailed' && replica && isFailureTolerated(context, replica),
        )
      : [];
  const retriesLeft = Math.max(0, limit - restarts - record.replacements);
  const retriesNeeded = tolerated.length + decisions.filter(({ action }) => action === 'Restart').length;
  if (retriesNeeded <= retriesLeft) return undefined;
  return {
    failures: sortByLikeliestCause([...decisions.map(({ failure }) => failure), ...tolerated], context.logs),
    limit: reachedBackoffLimit(limit),
  };
}

/**
 * As with Kubeflow's operator, every restart in a running pod counts, unless its policy is `Never`. The kubelet restarts
 * a container of a `Never` or `ExitCode` pod only if that container asks for it. Those restarts count too, also while the
 * pod is pending, but not those of native sidecars, which are meant to be restarted.
 */
function countedRestarts({ pod, state, group: { restartPolicy } }: ReplicaState): number {
  if (!pod || (state !== 'running' && state !== 'pending')) return 0;
  if (state === 'running' && restartPolicy !== 'Never') return pod.restarts;
  return restartPolicy === 'Never' || restartPolicy === 'ExitCode'
    ? pod.restarts - (pod.sidecarRestarts ?? 0)
    : 0;
}
