// The state machine of a training job, which docs/architecture.md draws. `stateOf` says where a job is, and `nextStep`
// says what to do about it. Neither writes anything: the files in steps/ turn a step into a plan.

import type { JobCondition } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import { firstAnswer } from './apply-policies.ts';
import { exceededBatchJobLimit } from './batch-job/limits.ts';
import { exceededDeadline } from './deadline.ts';
import { barrierOf } from './in-place/barrier.ts';
import { whyNotContinueInPlace } from './in-place/fallback.ts';
import { podsOfAttempt } from './pods/dependencies.ts';
import type { ReplicaStates } from './pods/replica-states.ts';
import type { FailureDecision, GroupFailure, RecoveryContext } from './policy.ts';
import { exceededBackoffLimit, exceededRestartLimit } from './recovery/backoff-limit.ts';
import { decide } from './recovery/decision.ts';
import { delayedUntil } from './recovery/delay.ts';
import { attemptFailure, isRestartRequested, newFailures, replicaStatesOf } from './recovery/detect.ts';
import type { Failure } from './recovery/failure.ts';
import { isRestartingInPlace, lastIncident } from './recovery/history.ts';
import { exceededIdenticalFailureLimit } from './recovery/identical-failures.ts';
import { awaitRootCauseUntil } from './recovery/root-cause.ts';

export type JobState =
  /** The present attempt's pods are starting or running. A failed pod may be being replaced on its own. */
  | { readonly kind: 'Active' }
  /** A whole-job restart has been recorded, and pods of the attempt that it ended still exist. */
  | { readonly kind: 'Stopping' }
  /**
   * Those pods are gone. No step leads here: a Stopping job is BackingOff once its last pod has disappeared. The next
   * attempt starts when the restart delay ends, which is now if `until` is absent.
   */
  | { readonly kind: 'BackingOff'; readonly until: number | undefined }
  /** A restart in place has been recorded. Its pods are being brought to the barrier, or wait there for the restart delay. */
  | { readonly kind: 'RestartingInPlace' }
  /** The record says that the job has failed, but the Failed condition has not been stored yet. */
  | { readonly kind: 'Failing'; readonly limit: string | undefined }
  | { readonly kind: 'Suspended' }
  | { readonly kind: 'Finished'; readonly condition: JobCondition };

/** What one reconcile does. */
export type Step =
  /** Keeps the job Active: creates, replaces and removes single pods. `decisions` are about the new failures. */
  | {
      readonly kind: 'Run';
      readonly replicas: ReplicaStates;
      readonly decisions: readonly FailureDecision[];
      /** The job has met its rule for success, and only has surplus pods left to delete. */
      readonly hasSucceeded?: boolean;
    }
  /** Keeps the job Active and writes nothing, in case the cause of a fresh failure is about to be reported. */
  | { readonly kind: 'AwaitRootCause'; readonly replicas: ReplicaStates; readonly until: number }
  /** Active → Stopping or RestartingInPlace. The first of `failures` is the likeliest cause. */
  | {
      readonly kind: 'BeginRestart';
      readonly failures: readonly [Failure, ...Failure[]];
      readonly countsAsRetry: boolean;
      readonly repeatsCompleteSteps?: boolean;
    }
  /** Keeps the job in its state: ends the old attempt's pods or processes, or waits for the delay. */
  | { readonly kind: 'ContinueRestart' }
  /** RestartingInPlace → Stopping. `reason` completes "because". */
  | { readonly kind: 'RecreatePods'; readonly reason: string }
  /** BackingOff or RestartingInPlace → Active. */
  | { readonly kind: 'EndRestart' }
  /** Any unfinished state → Suspended. */
  | { readonly kind: 'Suspend' }
  /** Suspended → the state that the record gives, which is Active unless a restart or a failure was under way. */
  | { readonly kind: 'Resume' }
  /** Active → Finished. */
  | { readonly kind: 'Succeed'; readonly replicas: ReplicaStates }
  /** → Finished. If a limit ends the job, and not the failures alone, `limit` completes "failed because". */
  | {
      readonly kind: 'Fail';
      readonly replicas: ReplicaStates;
      readonly failures: readonly Failure[];
      readonly limit?: string | undefined;
      /** The reason of the Failed condition, if the framework is not to choose it. */
      readonly reason?: string;
      /** Whether Kubeflow's operator would have done otherwise, because a `muster/` annotation has led to this. */
      readonly isByPolicy?: boolean;
    }
  /** → Finished, for an invalid job that has never started. */
  | { readonly kind: 'Reject'; readonly problems: string }
  /** Keeps the job Finished, and applies its `cleanPodPolicy` and its time to live. */
  | { readonly kind: 'CleanUp'; readonly condition: JobCondition };

export type StepOf<Kind extends Step['kind']> = Extract<Step, { readonly kind: Kind }>;

/** The failures that a step records, with the likeliest cause first. */
export function failuresOf(step: Step): readonly Failure[] {
  if (step.kind === 'Run') return step.decisions.map(({ failure }) => failure);
  return step.kind === 'BeginRestart' || step.kind === 'Fail' ? step.failures : [];
}

/**
 * The part of a job's state that Kubeflow's API defines, and stores in conditions. It is read from there because
 * another operator may have started, suspended or finished the job. It says nothing about failures or restarts.
 */
export interface Lifecycle {
  /** Whether any operator has given the job a condition. */
  readonly isAccepted: boolean;
  readonly hasStartTime: boolean;
  readonly isSuspended: boolean;
  /** Succeeded or Failed, if either is true. */
  readonly finalCondition: JobCondition | undefined;
}

/** The state is derived afresh in every reconcile, so a new process carries on exactly where the last one stopped. */
export function stateOf(context: RecoveryContext, lifecycle: Lifecycle): JobState {
  const { record, batch, now } = context;
  if (lifecycle.finalCondition) return { kind: 'Finished', condition: lifecycle.finalCondition };
  if (lifecycle.isSuspended) return { kind: 'Suspended' };
  if (isRestartingInPlace(record)) return { kind: 'RestartingInPlace' };
  // Otherwise no pod is created while `restarting` is set, and every pod has to go.
  if (record.restarting && (podsOfAttempt(context).length > 0 || batch?.job)) return { kind: 'Stopping' };
  if (record.restarting) return { kind: 'BackingOff', until: delayedUntil(record, now) };
  const last = lastIncident(record);
  return last?.action === 'Fail' ? { kind: 'Failing', limit: last.limit } : { kind: 'Active' };
}

/** `problems` says why the job is invalid, if it is. */
export function nextStep(
  state: JobState,
  context: RecoveryContext,
  lifecycle: Lifecycle,
  problems: string | undefined,
): Step {
  if (state.kind === 'Finished') return { kind: 'CleanUp', condition: state.condition };
  if (problems !== undefined && mayReject(context, lifecycle)) return { kind: 'Reject', problems };
  if (context.job.runPolicy.suspend)
    return endOfBatchJob(state, context) ?? successBeforeSuspension(state, context) ?? { kind: 'Suspend' };

  switch (state.kind) {
    case 'Active':
      return fromActive(context);
    case 'Stopping':
      return deadlineDuringRestart(context) ?? { kind: 'ContinueRestart' };
    case 'BackingOff':
      return deadlineDuringRestart(context) ?? afterDelay(context, state.until);
    case 'RestartingInPlace':
      return deadlineDuringRestart(context) ?? fromRestartingInPlace(context);
    case 'Failing':
      return { kind: 'Fail', replicas: replicaStatesOf(context), failures: [], limit: state.limit };
    case 'Suspended':
      return { kind: 'Resume' };
  }
}

/**
 * Muster validates more strictly than Kubeflow's operator. So that a takeover ends no job, one that has started is
 * never rejected, and one that was accepted is rejected only if no pod can be built from it.
 */
function mayReject({ job, pods }: RecoveryContext, { hasStartTime, isAccepted }: Lifecycle): boolean {
  const hasStarted = hasStartTime || pods.owned.length > 0;
  return !hasStarted && (!isAccepted || !job.isBuildable);
}

/** A suspension deletes the batch Job. If that has already ended, its work would be run again and its outcome lost. */
function endOfBatchJob(state: JobState, context: RecoveryContext): Step | undefined {
  const batchJob = context.batch?.job;
  if (!batchJob || (state.kind !== 'Active' && state.kind !== 'Suspended')) return undefined;
  const replicas = replicaStatesOf(context);
  if (batchJob.isComplete || (state.kind === 'Active' && hasSucceeded(context, replicas)))
    return { kind: 'Succeed', replicas };
  const step =
    state.kind === 'Active' && batchJob.failedReason !== undefined ? fromActive(context) : undefined;
  return step?.kind === 'Fail' ? step : undefined;
}

/** For a kind that runs no succeeded replica again. A job that has done all its work has nothing left to suspend. */
function successBeforeSuspension(state: JobState, context: RecoveryContext): Step | undefined {
  const { framework, record } = context;
  const hasOwnPods = state.kind === 'Active' || (state.kind === 'Suspended' && !record.restarting);
  if (!framework.upstreamCompat?.keepsSucceededOverSuspension || !hasOwnPods) return undefined;
  const replicas = replicaStatesOf(context);
  const hasFailed = lastIncident(record)?.action === 'Fail';
  return !hasFailed && hasSucceeded(context, replicas) ? { kind: 'Succeed', replicas } : undefined;
}

function deadlineDuringRestart(context: RecoveryContext): Step | undefined {
  const limit = exceededDeadline(context);
  if (limit === undefined) return undefined;
  // The old attempt's pods no longer count, so they are left out of the final status.
  const withoutPods = { ...context, pods: { ...context.pods, replicas: new Map() }, deletedPods: [] };
  return { kind: 'Fail', replicas: replicaStatesOf(withoutPods), failures: [], limit };
}

/** Someone who asks for a restart is waiting for it, so a request cuts the delay short. */
function afterDelay(context: RecoveryContext, until: number | undefined): Step {
  return { kind: until === undefined || isRestartRequested(context) ? 'EndRestart' : 'ContinueRestart' };
}

function fromRestartingInPlace(context: RecoveryContext): Step {
  const barrier = barrierOf(context);
  const reason = whyNotContinueInPlace(context, barrier);
  if (reason !== undefined) return { kind: 'RecreatePods', reason };
  return barrier.waitsFor
    ? { kind: 'ContinueRestart' }
    : afterDelay(context, delayedUntil(context.record, context.now));
}

function fromActive(context: RecoveryContext): Step {
  const { job, pods, policies } = context;
  const replicas = replicaStatesOf(context);
  const decisions = newFailures(context, replicas);
  const ofGroup = firstAnswer(policies, (policy) => policy.groupFailure?.(context, replicas, decisions));
  // Once the work is done, a replica's failure or a deadline that is seen at the same time does not undo it.
  if (!ofGroup && hasSucceeded(context, replicas)) {
    // A scale-down can itself complete a job. A finished job may keep all its pods, so the surplus ones go first.
    const hasSurplus = job.isBuildable && pods.surplus.some((pod) => !isTerminating(pod));
    return hasSurplus
      ? { kind: 'Run', replicas, decisions: [], hasSucceeded: true }
      : { kind: 'Succeed', replicas };
  }

  const until = decisions[0] && awaitRootCauseUntil(context, replicas, decisions[0].failure);
  if (until !== undefined) return { kind: 'AwaitRootCause', replicas, until };

  const step = ofGroup
    ? afterGroupFailure(context, replicas, decisions, ofGroup)
    : afterFailures(context, replicas, decisions);
  // Past its deadline, a job whose status is refused loses its pods. That deletion must not become the cause.
  const hasOwnCause = step.kind === 'Fail' && step.failures[0]?.kind !== 'PodDeleted';
  const limit = hasOwnCause ? undefined : exceededDeadline(context);
  return limit ? { kind: 'Fail', replicas, failures: [], limit } : step;
}

function hasSucceeded(context: RecoveryContext, replicas: ReplicaStates): boolean {
  const { framework, job, policies, batch } = context;
  // The Job outlasts its pod, which may have been deleted while no operator ran.
  if (batch?.job?.isComplete) return true;
  if (framework.hasSucceeded) return framework.hasSucceeded(job, replicas);
  const lead = framework.lead(job);
  // Zero lead replicas mean success only where a valid spec asks for zero.
  const isCountTrusted = job.count(lead) > 0 || (job.has(lead) && job.isBuildable);
  const meetsFrameworkRule =
    (isCountTrusted && replicas.counts(lead).succeeded === job.count(lead)) ||
    (framework.succeedsEarly?.(job, replicas) ?? false);
  return meetsFrameworkRule && !policies.some((policy) => policy.delaysSuccess?.(context, replicas));
}

function afterGroupFailure(
  context: RecoveryContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
  ofGroup: GroupFailure,
): Step {
  const { failures } = ofGroup;
  if (ofGroup.action === 'Fail')
    return { kind: 'Fail', replicas, failures, limit: ofGroup.limit, reason: ofGroup.reason };
  const { action, repeatsCompleteSteps } = ofGroup;
  const limit = exceededIdenticalFailureLimit(context, decisions);
  return limit
    ? { kind: 'Fail', replicas, failures, limit, isByPolicy: true }
    : { kind: 'BeginRestart', failures, countsAsRetry: action === 'Restart', repeatsCompleteSteps };
}

/** `decisions` are about the replicas' new failures, with the likeliest cause first. There may be none. */
function afterFailures(
  context: RecoveryContext,
  replicas: ReplicaStates,
  decisions: readonly FailureDecision[],
): Step {
  const [first, ...secondary] = decisions;
  const restartsWholeJob = context.job.policy.restartScope === 'job';
  if (first && restartsWholeJob) return endAttempt(context, replicas, first, secondary);

  const failures = decisions.map(({ failure }) => failure);
  const fatal = decisions.filter(({ action }) => action === 'Fail');
  if (fatal.length > 0)
    return { kind: 'Fail', replicas, failures, isByPolicy: fatal.some((each) => each.isByPolicy) };
  const limit = exceededIdenticalFailureLimit(context, decisions);
  if (limit) return { kind: 'Fail', replicas, failures, limit, isByPolicy: true };
  const exceeded =
    exceededBatchJobLimit(context, replicas, decisions) ??
    (restartsWholeJob ? undefined : exceededBackoffLimit(context, replicas, decisions));
  if (exceeded) return { kind: 'Fail', replicas, ...exceeded };

  const ofAttempt = first ? undefined : attemptFailure(context, replicas);
  return ofAttempt
    ? endAttempt(context, replicas, decide(context, ofAttempt), [])
    : { kind: 'Run', replicas, decisions };
}

/** Only the first failure decides between a restart and the end, so an incident counts once however many ranks fail. */
function endAttempt(
  context: RecoveryContext,
  replicas: ReplicaStates,
  first: FailureDecision,
  secondary: readonly FailureDecision[],
): Step {
  const failures = [first.failure, ...secondary.map(({ failure }) => failure)] as const;
  if (first.action === 'Fail') return { kind: 'Fail', replicas, failures, isByPolicy: true };
  const countsAsRetry = first.action !== 'RestartFree';
  const limit =
    exceededIdenticalFailureLimit(context, [first, ...secondary]) ??
    (countsAsRetry ? exceededRestartLimit(context) : undefined);
  return limit
    ? { kind: 'Fail', replicas, failures, limit, isByPolicy: true }
    : { kind: 'BeginRestart', failures, countsAsRetry };
}
