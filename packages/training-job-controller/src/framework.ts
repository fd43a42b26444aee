import type {
  ChildrenSource,
  CounterSpec,
  ObservedState,
  OwnerGauge,
  Report,
} from '@muster/controller-runtime';
import type { FailureAction, JobSpec, SchedulingPolicy, TrainingKind } from '@muster/crd-schema';
import type { EnvVarSource, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import type { Labels } from '@muster/labels';
import type { BatchJobState } from './batch-job/state.ts';
import type { CachedChildResource, Content } from './child-resources/source.ts';
import type { Group, Job, Replica } from './job.ts';
import type { CachedJob } from './job-source.ts';
import type { Failure } from './recovery/failure.ts';
import type { ReplicaStates } from './pods/replica-states.ts';

/** Environment variables, in the order that they are set. One whose value is `undefined` is left out. */
export type Env = Readonly<Record<string, string | number | EnvVarSource | undefined>>;

/** What makes one kind of job different from the others. A framework only describes; the engine decides and writes. */
export interface Framework<Spec extends JobSpec = JobSpec, Type extends string = string> {
  readonly kind: TrainingKind<Spec, Type>;
  /**
   * The lead replica type. The job is Running once a pod of this type runs, and Succeeded once all replicas of this
   * type have succeeded.
   */
  lead(job: Job<Spec, Type>): Type;
  /** Whether the replica's pod is labelled `job-role: master`. By default only the lead type's first replica is. */
  isMaster?(replica: Replica<Spec, Type>): boolean;
  env(replica: Replica<Spec, Type>): Env;
  /** Which container gets `env`. By default every container does, except init containers. */
  readonly envIn?: 'main' | 'first';
  /** The advice to give when a variable is too long for Linux. The default is to use fewer replicas or a shorter name. */
  readonly longEnvAdvice?: string;
  /**
   * Why the job is too large for a child other than its pods, and what to do about it. The error message is the path
   * of the replica map followed by this text.
   */
  excess?(job: Job<Spec, Type>): string | undefined;
  /** The field that an error about the job's size names, if that is not the replica map. */
  readonly sizePath?: string;
  /** The labels of all of a job's pods, if they are not Kubeflow's `operator-name` and `job-name`. */
  selector?(jobName: string): Labels;
  /** What the spec says about a group besides its replicas, restart policy and template. */
  describeGroup?(
    spec: Spec,
    type: Type,
  ): Partial<Pick<Group, 'mainContainer' | 'podsPerJob' | 'dependsOn' | 'runsOnce' | 'isPreparation'>>;
  /** Whether the job has succeeded. It replaces the rule about the lead type. */
  hasSucceeded?(job: Job<Spec, Type>, replicas: ReplicaStates): boolean;
  /** Whether the job has succeeded although some replicas of the lead type have not. */
  succeedsEarly?(job: Job<Spec, Type>, replicas: ReplicaStates): boolean;
  /** Whether the job keeps running when a pod of this type fails under `restartPolicy: Never`. */
  survivesLossOf?(job: Job<Spec, Type>, type: Type): boolean;
  /**
   * What a pod's failure or deletion leads to if no policy says, in place of its `restartPolicy`. With `TolerateAndRecord` the job
   * goes on without the pod, and the failure goes into its history.
   */
  failureAction?(
    job: Job<Spec, Type>,
    failure: Failure,
    batch: BatchJobState | undefined,
  ): FailureAction | 'TolerateAndRecord';
  /**
   * Whether the spec itself has the whole job restart when it loses a pod. A pod that was deleted while no operator ran
   * then leads to that too, as it does under `muster/restart-scope: job`.
   */
  restartsWholeOnLoss?(job: Job<Spec, Type>): boolean;
  /** The reason of the Failed condition, if that is not `<Kind>Failed`. */
  failedReason?(end: FailedJob): string | undefined;
  /** Whether the job is Running. By default it is while a lead replica runs. */
  isRunning?(job: Job<Spec, Type>, replicas: ReplicaStates): boolean;
  /** Replica types that serve the others and never exit by themselves, such as parameter servers. */
  readonly longRunningTypes?: readonly Type[];
  /** Replica types whose pods a restart in place replaces, because their programs cannot start again in the same pod. */
  readonly replacedTypes?: readonly Type[];
  /** Every rank's output is in the lead replica's log, so that is kept too when another replica fails. */
  readonly printsThroughLead?: boolean;
  /** The container whose exit code counts, if it is not the kind's `mainContainer`. */
  mainContainer?(job: Job<Spec, Type>): string | undefined;
  /**
   * An init container that the framework adds in order to wait for a peer. When it exits with 1 it has only timed
   * out, and the kubelet runs it again, so that exit is not treated as a failure.
   */
  readonly waitingContainer?: string;
  /** Returns the pod's final spec, given the one that the engine has built. It must not change its argument. */
  mutatePodSpec?(spec: PodSpec, replica: Replica<Spec, Type>): PodSpec;
  /** Replica types that have one pod, with no index in its name or labels. */
  readonly unindexed?: readonly Type[];
  /** The replica type whose pods need all the other pods, and are therefore created after them. */
  readonly createdLast?: Type;
  /** A sentence that says what this type's pods wait for, if they must not be created yet. It holds no changing count. */
  waitsToStart?(job: Job<Spec, Type>, type: Type, replicas: ReplicaStates): string | undefined;
  /**
   * An `unindexed` type whose pod is created, and retried, by a batch Job with the replica's name. `backoffLimit` then
   * counts that pod's retries, and not the restarts of other replicas' containers.
   */
  readonly batchJobType?: Type;
  /** The value of the pod's `replica-index` label, if that is not its index. */
  indexLabel?(replica: Replica<Spec, Type>): number | undefined;
  readonly gang?: GangOptions;
  /** Children other than pods and Services, in the order that they are created. */
  readonly childResources?: readonly ChildResource<Spec, Type>[];
  readonly upstreamCompat?: UpstreamCompat;

  /** @deprecated Use `longRunningTypes`. */
  readonly endless?: readonly Type[];
  /** @deprecated Use `mutatePodSpec`. */
  shapePod?(spec: PodSpec, replica: Replica<Spec, Type>): PodSpec;
  /** @deprecated Use `childResources`. */
  readonly companions?: readonly ChildResource<Spec, Type>[];
  /** @deprecated Use `upstreamCompat`. */
  readonly habits?: UpstreamCompat;
}

/** How a job has failed. */
export interface FailedJob {
  readonly replicas: ReplicaStates;
  readonly batch: BatchJobState | undefined;
  /** The limit that it has reached. It is absent if the failures alone have ended the job. */
  readonly exceeded: 'Deadline' | 'BackoffLimit' | 'Other' | undefined;
}

/** How a kind's PodGroups and their pods differ from those of Kubeflow's training operator. */
export interface GangOptions {
  /** The job's `schedulingPolicy`, with the kind's own defaults. */
  schedulingPolicy?(job: Job): SchedulingPolicy;
  /** The gang scheduler replaces the `schedulerName` in a template. */
  readonly overridesScheduler?: boolean;
  /** Pods are created before Volcano admits their group, so that a cluster autoscaler sees them. */
  readonly createsPodsWhileQueued?: boolean;
  /** The PodGroup does not get the job's annotations. */
  readonly omitsJobAnnotations?: boolean;
  /** Pods do not get Volcano's `task-spec` annotation. */
  readonly omitsTaskSpec?: boolean;
  /** The labels by which PodGroups are watched, if they are not those of the other child resources. */
  readonly watchLabels?: Labels;
}

/** Metrics of the operator that Muster replaces, which are served beside Muster's own. The counters have no labels. */
export interface UpstreamMetrics {
  readonly counters: Readonly<Record<'created' | 'successful' | 'failed', CounterSpec>>;
  readonly gauges: readonly OwnerGauge<CachedJob>[];
  readonly leaderGauge: CounterSpec;
}

/** Small ways in which Kubeflow's operator treats one kind differently. They are kept because clients may rely on them. */
export interface UpstreamCompat {
  /** A job that ends because of its pods gets a Running condition, even if it was never seen running. */
  readonly endsWithRunningEntry?: boolean;
  /** The job gets an event when it starts to run, as well as the condition. */
  readonly announcesRunning?: boolean;
  /** The pod template's finalizers are not copied to pods. */
  readonly dropsFinalizers?: boolean;
  /** The first word of the event reasons `SetPodTemplateRestartPolicy` and `SetPodTemplateSchedulerName`. */
  readonly overrideVerb?: string;
  /** When a replica of this type fails the job, a Warning event is sent as well as the Normal one. */
  readonly warnsOfFailed?: string;
  /** Each evicted pod gets a Warning event. */
  readonly warnsOfEviction?: boolean;
  /** The source of the job's events, if that is not the `operator-name` on its pods. */
  readonly controllerName?: string;
  /** The job gets an event when it is first seen, as well as the condition. */
  readonly announcesCreated?: boolean;
  /** A job that is suspended or has ended always has a Running condition, which is False. */
  readonly alwaysHasRunningEntry?: boolean;
  /** The job stays Running, and is not Restarting, while a single pod is replaced. */
  readonly staysRunning?: boolean;
  /** A suspended job has the child resources that last as long as the job, even if it has never run. */
  readonly hasChildrenWhileSuspended?: boolean;
  /** Pods count as active for as long as they run, even once the job is suspended or has ended. */
  readonly countsRunningPods?: boolean;
  /** The job's failure is always reported by a Warning event, and by no Normal one. */
  readonly warnsOfFailure?: boolean;
  /** A suspension deletes only the pods that have not ended, and replicas that have succeeded do not run again. */
  readonly keepsSucceededOverSuspension?: boolean;
  /**
   * A job that passes its deadline, or fails after it has asked for whole-job restarts, has its pods stopped and not deleted,
   * unless all pods are to be deleted. They then keep their logs.
   */
  readonly keepsLogsOfFailedJob?: boolean;
  /** A failed pod's replacement waits for the restart delay. */
  readonly delaysReplacement?: boolean;
  /** The reason of the events about an invalid job, if it is not `<Kind>FailedValidation`. */
  readonly invalidReason?: string;
  readonly metrics?: UpstreamMetrics;
}

/** A kind of child of which a job has at most one, such as a ConfigMap or an autoscaler. */
export interface ChildResource<Spec extends JobSpec = JobSpec, Type extends string = string> {
  /** Made with `childResourceSource`. */
  readonly source: ChildrenSource<CachedChildResource>;
  /** The child's name, or `undefined` if this job never has such a child. */
  name(job: Job<Spec, Type>): string | undefined;
  /** What the child should hold, or `undefined` if it should not exist now. */
  wanted(job: Job<Spec, Type>, context: ChildResourceContext): WantedChildResource | undefined;
  /** With `run`, it is deleted when the job is suspended or finishes. With `job`, it stays until the job is deleted. */
  readonly lifetime: 'run' | 'job';
  /**
   * What waits until the child exists and is ready. With `pods`, the creation of pods and Services does. With
   * `start`, so does the job's `startTime`, and with it every deadline.
   */
  readonly holds?: 'pods' | 'start';
  /** The replica type whose pods read the child from a volume, and must soon see a change to it. */
  readonly mountedBy?: string;
  /** By default the child is ready as soon as it exists. */
  isReady?(current: CachedChildResource): boolean;
  /** Whether an object that has the child's name, but that the job does not own, may be used unchanged. */
  mayBorrow?(existing: CachedChildResource): boolean;
  /** What to do if someone else's object has the child's name, where renaming the job would not help. */
  adviceIfTaken?(job: Job<Spec, Type>): string | undefined;
  /** RBAC permissions that the child grants to pods. The operator needs them too, or Kubernetes refuses the grant. */
  readonly grants?: readonly PolicyRule[];
  readonly onCreated?: readonly Report[];
  readonly onDeleted?: readonly Report[];
}

export interface ChildResourceContext {
  readonly framework: Framework;
  readonly replicas: ReplicaStates;
  readonly observed: ObservedState;
  /** The object that has the child's name now, if any does. */
  readonly current: CachedChildResource | undefined;
  /** @deprecated Use `replicas`. */
  readonly census: ReplicaStates;
}

export interface WantedChildResource {
  readonly content: Content;
  /** Replaces fields of `content` as it is written, with values that no plan may hold. See `WithGeneratedFields`. */
  readonly generate?: () => Content;
  /** Set when the child is created, and not updated. */
  readonly labels?: Labels;
  /** Set when the child is created, and not updated. */
  readonly annotations?: Labels;
  /** It is created with no owner reference, and so outlasts the job. `mayBorrow` has to accept it. */
  readonly isOwnerless?: boolean;
}

export function isMaster(framework: Framework, replica: Replica): boolean {
  return (
    framework.isMaster?.(replica) ?? (replica.type === framework.lead(replica.job) && replica.index === 0)
  );
}
