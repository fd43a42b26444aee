import type { JobSpec, TrainingKind } from '@muster/crd-schema';
import type { EnvVarSource, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { Companion } from './companions/companion.ts';
import type { Job } from './job.ts';
import type { Census } from './pods/census.ts';

/** One replica of one job. */
export interface Replica<Spec extends JobSpec = JobSpec, Type extends string = string> {
  readonly job: Job<Spec, Type>;
  readonly type: Type;
  readonly index: number;
}

/** Variables in the order that they are set. One that is `undefined` is left out. */
export type Env = Readonly<Record<string, string | number | EnvVarSource | undefined>>;

/** What makes one kind of job different from the others. It only describes; the engine decides and writes. */
export interface Framework<Spec extends JobSpec = JobSpec, Type extends string = string> {
  readonly kind: TrainingKind<Spec, Type>;
  /** The job is Running once this type has a running pod, and Succeeded once all of its replicas have succeeded. */
  lead(job: Job<Spec, Type>): Type;
  /** Whether the replica's pod is labelled master. By default, the first replica of the lead type is. */
  isMaster?(replica: Replica<Spec, Type>): boolean;
  env(replica: Replica<Spec, Type>): Env;
  /** Which containers get `env`; every regular one by default. */
  readonly envIn?: 'main' | 'first';
  /** What to do when a variable grows too long for Linux, if more helps than fewer replicas. */
  readonly longEnvAdvice?: string;
  /** Why the job is too large for something other than its pods, and what to do. It follows the replica map's path. */
  excess?(job: Job<Spec, Type>): string | undefined;
  /** A second way to succeed. */
  succeedsEarly?(job: Job<Spec, Type>, census: Census): boolean;
  /** Whether the job goes on when a pod of this type fails under `restartPolicy: Never`. */
  survivesLossOf?(job: Job<Spec, Type>, type: Type): boolean;
  /** Types that serve the others and never end by themselves. */
  readonly endless?: readonly Type[];
  /** The container whose exit code counts, if not the kind's own. */
  mainContainer?(job: Job<Spec, Type>): string | undefined;
  /** An init container of ours that exits with 1 when it tires of waiting for a peer, and then waits again. */
  readonly waitingContainer?: string;
  /** Last changes to a pod's spec. */
  shapePod?(spec: PodSpec, replica: Replica<Spec, Type>): PodSpec;
  /** Types whose one pod has no index in its name or labels. */
  readonly unindexed?: readonly Type[];
  /** The type whose pods need all others, and so are created after them. */
  readonly createdLast?: Type;
  /** Children other than pods and Services, in the order that they are created. */
  readonly companions?: readonly Companion<Spec, Type>[];
  readonly habits?: Habits;
}

/** Small ways in which a kind has always differed, and that clients may have come to rely on. */
export interface Habits {
  /** A job that ends by its pods has a Running entry even if it was never seen running. */
  readonly endsWithRunningEntry?: boolean;
  /** Starting to run is an event as well as a condition. */
  readonly announcesRunning?: boolean;
  /** Pods do not take the template's finalizers. */
  readonly dropsFinalizers?: boolean;
  /** Begins the reason of the warnings about overridden template fields; `Set` by default. */
  readonly overrideVerb?: string;
  /** The type whose failure ends the job with a Warning, as a permanent exit code does for any type. */
  readonly warnsOfFailed?: string;
  /** An evicted pod is a Warning of its own. */
  readonly warnsOfEviction?: boolean;
}

/** Takes the spec's type and the replica types from the kind, so that a misspelt one does not compile. */
export function defineFramework<Spec extends JobSpec, Type extends string>(
  kind: TrainingKind<Spec, Type>,
  description: Omit<Framework<NoInfer<Spec>, NoInfer<Type>>, 'kind'>,
): Framework<Spec, Type> {
  return { kind, ...description };
}

export function isMaster(framework: Framework, replica: Replica): boolean {
  return (
    framework.isMaster?.(replica) ?? (replica.type === framework.lead(replica.job) && replica.index === 0)
  );
}
