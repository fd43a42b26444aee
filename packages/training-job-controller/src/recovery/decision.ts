import { TrainingAnnotation } from '@muster/crd-schema';
import { firstAnswer } from '../apply-policies.ts';
import type { JobContext } from '../context.ts';
import type { Job } from '../job.ts';
import type { FailureDecision, RecoveryContext } from '../policy.ts';
import type { Failure } from './failure.ts';
import { isFailureTolerated } from './tolerated.ts';

/** An exit code from here up means that a signal ended the process, which is seldom the program's own fault. */
const FIRST_SIGNAL_CODE = 128;

export function decide(context: RecoveryContext, failure: Failure): FailureDecision {
  // A user asked for this restart, so no policy may turn it into the job's end.
  if (failure.reasons[0] === 'Requested') return { failure, action: 'RestartFree', isDelayed: false };

  const byPolicy = firstAnswer(context.policies, (policy) => policy.decide?.(context, failure));
  const action = byPolicy?.action ?? defaultAction(context, failure);
  const restartsOnePod = action === 'Restart' && context.job.policy.restartScope === 'pod';
  return {
    failure,
    action: restartsOnePod ? restartOf(failure) : action,
    isDelayed: byPolicy
      ? !!byPolicy.isDelayed
      : failure.kind === 'PodFailed' && !!context.framework.upstreamCompat?.delaysReplacement,
    isByPolicy: byPolicy !== undefined,
  };
}

/** The kubelet or a batch Job may already be restarting the replica. `backoffLimit` is then checked against its count. */
function restartOf({ kind, replica }: Failure): FailureDecision['action'] {
  if (kind === 'ContainerCrashed') return 'LeaveToKubelet';
  return replica?.group.inBatchJob && (kind === 'PodFailed' || kind === 'PodDeleted')
    ? 'LeaveToBatchJob'
    : 'Restart';
}

function defaultAction(context: JobContext, failure: Failure): FailureDecision['action'] {
  const { framework, job } = context;
  const { kind, replica, exit } = failure;
  if (kind === 'AttemptFailed' || !replica) return job.policy.restartScope === 'job' ? 'Restart' : 'Fail';
  // The kubelet restarts it, under the pod's restart policy or the container's own. A pod with the wrapper has `OnFailure`
  // only so that it outlasts the crash, and the replica's own policy still decides.
  if (kind === 'ContainerCrashed' && !replica.pod?.wrapper) return 'Restart';
  if (framework.failureAction) return framework.failureAction(job, failure, context.batch);
  if (isFailureTolerated(context, replica)) return 'Tolerate';

  const isRetried = {
    Never: asksForWholeJobRestarts(job),
    ExitCode: (exit?.code ?? FIRST_SIGNAL_CODE) >= FIRST_SIGNAL_CODE,
    OnFailure: true,
    Always: true,
  }[replica.group.restartPolicy];
  if (!isRetried) return 'Fail';
  // A deletion by someone else is not the job's fault, so it does not count against `backoffLimit`.
  return kind === 'PodDeleted' ? 'RestartFree' : 'Restart';
}

/**
 * `Never` is the default restart policy of most kinds, so a job that itself asks for whole-job restarts is restarted
 * in spite of it. An administrator's default is not enough: it would make every such job retry without end.
 */
function asksForWholeJobRestarts({ policy, annotations }: Job): boolean {
  const { restartScope, restartStrategy } = TrainingAnnotation;
  return (
    policy.restartScope === 'job' &&
    (annotations[restartScope] === 'job' || annotations[restartStrategy] === 'in-place')
  );
}
