import { firstAnswer } from '../apply-policies.ts';
import type { JobContext } from '../context.ts';
import type { Crash } from '../pods/cached-pod.ts';
import { ReplicaStates } from '../pods/replica-states.ts';
import type { RecoveryContext } from '../policy.ts';
import { decide, type FailureDecision } from './decision.ts';
import { crashOf, type Failure, failureOf } from './failure.ts';
import { sortByLikeliestCause } from './root-cause.ts';

/** A crash is ignored once the container has run again for this long, as it may have in a job that was just taken over. */
const RECOVERED_AFTER_MS = 5 * 60_000;

/** The state of every replica, with each pod's phase as the policies count it. */
export function replicaStatesOf(context: RecoveryContext): ReplicaStates {
  const { job, pods, deletedPods, record } = context;
  const policies = context.policies.filter((policy) => policy.podPhase);
  return new ReplicaStates(job, pods, deletedPods, record, {
    podPhase: (pod, group, index) =>
      firstAnswer(policies, (policy) => policy.podPhase?.(context, pod, group, index)),
  });
}

/** Everything that is wrong with the replicas now, with the likeliest cause first. */
export function replicaFailures(context: RecoveryContext, replicas: ReplicaStates): Failure[] {
  const policies = context.policies.filter((policy) => policy.replicaFailure);
  const failures = replicas.all.flatMap((replica): Failure[] => {
    const { pod, state } = replica;
    if (!pod) return [];
    if (state === 'failed' || state === 'disrupted') return [failureOf(replica, pod)];
    if (state !== 'running' && state !== 'pending') return [];

    const byPolicy = firstAnswer(policies, (policy) => policy.replicaFailure?.(context, replica, pod));
    if (byPolicy) return [byPolicy];
    const crash = pod.crashes && crashOf(replica);
    return crash && countsAsFailure(context, crash.exit) ? [crash] : [];
  });
  return sortByLikeliestCause(failures);
}

function countsAsFailure({ framework, now }: JobContext, { container, code, runningSince }: Crash): boolean {
  // The peer that it waits for may only be pulling a large image. How long that may take is up to the startup deadline.
  const isStillWaiting = container === framework.waitingContainer && code === 1;
  const hasRecovered = now - Date.parse(runningSince ?? '') > RECOVERED_AFTER_MS;
  return !isStillWaiting && !hasRecovered;
}

/**
 * The replicas' failures that call for action, each with its decision. A tolerated failure never does. A crash that
 * is left to the kubelet stays in its pod's status, so it is new only until the record's `notedUpTo` covers it.
 */
export function newFailures(context: RecoveryContext, replicas: ReplicaStates): FailureDecision[] {
  const { notedUpTo = '' } = context.record;
  return replicaFailures(context, replicas)
    .map((failure) => decide(context, failure))
    .filter(({ action, failure }) =>
      action === 'LeaveToKubelet' ? (failure.at ?? '') > notedUpTo : action !== 'Tolerate',
    );
}

/** Whether `muster/restart-requested` has a value that has not been acted on. */
export function isRestartRequested({ job, record }: JobContext): boolean {
  const { restartRequested } = job.policy;
  return restartRequested !== undefined && restartRequested !== record.served;
}

/** A reason to end the attempt that is not one replica's failure. */
export function attemptFailure(context: RecoveryContext, replicas: ReplicaStates): Failure | undefined {
  if (isRestartRequested(context) && context.pods.owned.length > 0)
    return { kind: 'AttemptFailed', reasons: ['Requested'], summary: 'a restart was asked for' };
  return firstAnswer(context.policies, (policy) => policy.attemptFailure?.(context, replicas));
}
