import type { CachedObject, Plan, Report, Source } from '@muster/controller-runtime';
import type { FailureAction, TrainingRecord } from '@muster/crd-schema';
import type { Pod, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import type { JobContext } from './context.ts';
import type { FailureLogs } from './failure-logs/failure-logs.ts';
import type { Group, Replica } from './job.ts';
import type { CachedPod } from './pods/cached-pod.ts';
import type { ReplicaState, ReplicaStates } from './pods/replica-states.ts';
import type { Failure } from './recovery/failure.ts';

/**
 * One optional behaviour of a job, such as a stall timeout. The engine is given a list of policies, and calls each
 * one for every job, so a policy first checks whether the job asks for it. Every member is optional, and every
 * function is pure. Where one answer is needed, the first policy in the list that gives one wins.
 */
export interface JobPolicy {
  /** Further sources that it reads through `context.observed`. */
  readonly watches?: readonly Source<CachedObject>[];
  /** The RBAC permissions that its watches, polls and actions need. */
  readonly rbacRules?: readonly PolicyRule[];

  /** Returns the pod to create. It runs before the framework's `mutatePodSpec`, and must not change its argument. */
  mutatePod?(context: JobContext, pod: NewPod, replica: Replica): NewPod;
  /** The phase that a pod counts as having, if that is not the one in its status. */
  podPhase?(context: JobContext, pod: CachedPod, group: Group, index: number): string | undefined;

  /** Finds a failure in a replica whose pod is Pending or Running. */
  replicaFailure?(context: JobContext, replica: ReplicaState, pod: CachedPod): Failure | undefined;
  /** Finds a failure of the attempt as a whole. It is called only when no replica has a new failure. */
  attemptFailure?(context: JobContext, replicas: ReplicaStates): Failure | undefined;
  /** If the replicas run and make no progress, since when, in milliseconds since the epoch. That time counts as stalled. */
  stalledSince?(context: JobContext, replicas: ReplicaStates): number | undefined;
  /** Says what a failure leads to. If no policy does, the replica's `restartPolicy` decides. */
  decide?(context: JobContext, failure: Failure): PolicyDecision | undefined;
  /**
   * Finds a group that has failed as a whole, by limits of its own. `decisions` are about the new failures, and there may be
   * none. It comes before the job's `backoffLimit`, and before a success that is seen at the same time.
   */
  groupFailure?(
    context: RecoveryContext,
    replicas: ReplicaStates,
    decisions: readonly FailureDecision[],
  ): GroupFailure | undefined;
  /** Whether a job that has met its framework's rule for success must still wait. */
  delaysSuccess?(context: JobContext, replicas: ReplicaStates): boolean;

  /** Returns the record to store for a job that keeps running. It starts from `context.record`. */
  updateRecord?(
    context: JobContext,
    replicas: ReplicaStates,
    decisions?: readonly FailureDecision[],
  ): TrainingRecord;
  /** Removes what `updateRecord` stored about pods that are all being replaced, after a restart or a suspension. */
  resetRecord?(record: TrainingRecord, cause?: 'Restart' | 'Resume'): TrainingRecord;

  /** What to add to the plan while the job is Active. */
  whileActive?(context: JobContext, replicas: ReplicaStates): PolicyPlan;
  /** What to add to the plan during a whole-job restart. */
  whileRestarting?(context: JobContext): PolicyPlan;
  /** Whether a restart in place replaces this pod although it is healthy. */
  replacesPod?(context: JobContext, pod: CachedPod): boolean;
  /** Pods to stop without deleting them, which keeps their logs. It is also called for a finished job. */
  podsToStop?(context: JobContext): readonly PodToStop[];
}

/** A pod that is about to be created. */
export type NewPod = Pod & { readonly metadata: { readonly name: string }; readonly spec: PodSpec };

export interface PolicyDecision {
  readonly action: FailureAction;
  /** Whether a single pod's replacement waits for the restart delay, as a whole-job restart does. */
  readonly isDelayed?: boolean;
}

/** A failure, and what it leads to. */
export interface FailureDecision {
  readonly failure: Failure;
  /**
   * `Restart` counts against `backoffLimit`, and `RestartFree` does not. With `LeaveToKubelet` the kubelet restarts
   * the container in its pod, and with `LeaveToBatchJob` the Job controller replaces the pod. With `Tolerate` the job
   * keeps running without the replica. `TolerateAndRecord` does the same, and also puts the failure in the history.
   */
  readonly action: FailureAction | 'LeaveToKubelet' | 'LeaveToBatchJob' | 'Tolerate' | 'TolerateAndRecord';
  /** See `PolicyDecision`. */
  readonly isDelayed: boolean;
  /** Whether a policy chose the action, and not the replica's `restartPolicy`. */
  readonly isByPolicy?: boolean;
}

/** What the failure of a group leads to. The likeliest cause is first among `failures`. */
export type GroupFailure = { readonly failures: readonly [Failure, ...Failure[]] } & (
  | {
      readonly action: 'Fail';
      /** A clause that completes "failed because". */
      readonly limit: string;
      /** The reason of the Failed condition. */
      readonly reason: string;
    }
  | {
      /** The whole job restarts. */
      readonly action: 'Restart' | 'RestartFree';
      /** Even the groups that `runsOnce` run again. */
      readonly repeatsCompleteSteps: boolean;
    }
);

export type PolicyPlan = Pick<Plan, 'actions' | 'events' | 'polls' | 'requeueAt'>;

export interface PodToStop {
  readonly pod: CachedPod;
  /** Its containers have ended by themselves, so it only has to be kept from deletion. */
  readonly hasStopped?: boolean | undefined;
  readonly onSuccess: readonly Report[];
  readonly onFailure: readonly Report[];
}

/** What the state machine is given. */
export interface RecoveryContext extends JobContext {
  readonly policies: readonly JobPolicy[];
  /** Whether the watch on pods is failing or has not shown our own writes, so that `pods` may be out of date. */
  readonly isPodWatchFailing?: boolean;
  /** The ends of the logs that may explain the new failures, once they have been read. */
  readonly logs?: FailureLogs | undefined;
}
