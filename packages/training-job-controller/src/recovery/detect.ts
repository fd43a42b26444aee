import { firstAnswer } from '../apply-policies.ts';
import type { JobContext } from '../context.ts';
import { type Crash, isAtBarrier } from '../pods/cached-pod.ts';
import { type ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import type { FailureDecision, RecoveryContext } from '../policy.ts';
import { isNoted } from '../record/noted-crashes.ts';
import { isFailureNoted } from '../record/noted-failures.ts';
import { decide } from './decision.ts';
import { crashOf, type Failure, failureOf } from './failure.ts';
import { sortByLikeliestCause } from './root-cause.ts';

/** A crash of unknown age is ignored once the container has run again for this long, as in a job that was just taken over. */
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

/** Everything that is wrong with the replicas now. */
export function replicaFailures(context: RecoveryContext, replicas: ReplicaStates): Failure[] {
  const policies = context.policies.filter((policy) => policy.replicaFailure);
  return replicas.all.flatMap((replica): Failure[] => {
    const { pod, state } = replica;
    if (!pod) return [];
    if (state === 'failed' || state === 'disrupted') return [failureOf(replica, pod)];
    if (state !== 'running' && state !== 'pending') return [];

    const byPolicy = firstAnswer(policies, (policy) => policy.replicaFailure?.(context, replica, pod));
    if (byPolicy) return [byPolicy];
    const crash = pod.crashes && crashOf(replica);
    return crash && countsAsFailure(context, replica, crash.exit) ? [crash] : [];
  });
}

function countsAsFailure(
  { framework, job, record, now }: JobContext,
  replica: ReplicaState,
  crash: Crash,
): boolean {
  const { container, code, runningSince, seenAt } = crash;
  // The peer that it waits for may only be pulling a large image. How long that may take is up to the startup deadline.
  if (container === framework.waitingContainer && code === 1) return false;
  // A wrapper never runs an attempt twice, so every crash ends one. At the barrier, that attempt has already ended.
  if (replica.pod?.wrapper) return !isAtBarrier(replica.pod);
  if (runningSince === undefined) return true;
  if (isNoted(record, replica, crash)) return false;
  // A pod that was made for an attempt would have been deleted at its first crash, had any operator acted on that.
  // Version 0.1.0 acts only on the restarts that a pod's policy causes, and not on those that a container asks for.
  const isRestartedByPolicy = ['OnFailure', 'Always'].includes(replica.group.restartPolicy);
  const endsAttempt =
    job.policy.restartScope === 'job' && replica.pod?.attempt !== undefined && isRestartedByPolicy;
  if (seenAt !== undefined || endsAttempt) return true;
  // Only the node's clock can tell the age of a crash that no operator saw or recorded.
  return !(now - Date.parse(runningSince) > RECOVERED_AFTER_MS);
}

/**
 * The replicas' failures that call for action, each with its decision, and the likeliest cause first. A tolerated
 * failure never does. One that the operator has only to record does until the record has noted it.
 */
export function newFailures(context: RecoveryContext, replicas: ReplicaStates): FailureDecision[] {
  const decisions = new Map(
    replicaFailures(context, replicas)
      .map((failure) => [failure, decide(context, failure)] as const)
      .filter(([, decision]) => callsForAction(context, decision)),
  );
  return sortByLikeliestCause([...decisions.keys()], context.logs).flatMap(
    (failure) => decisions.get(failure) ?? [],
  );
}

function callsForAction({ record }: JobContext, { action, failure: { replica } }: FailureDecision): boolean {
  if (action === 'LeaveToBatchJob' || action === 'TolerateAndRecord')
    return replica !== undefined && !isFailureNoted(record, replica);
  if (action !== 'LeaveToKubelet') return action !== 'Tolerate';
  const crash = replica && crashOf(replica);
  return crash !== undefined && replica !== undefined && !isNoted(record, replica, crash.exit);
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
  // These failures are told from pods that have not started or not ended. While the watch fails, they may have done so.
  if (context.isPodWatchFailing) return undefined;
  return firstAnswer(context.policies, (policy) => policy.attemptFailure?.(context, replicas));
}
