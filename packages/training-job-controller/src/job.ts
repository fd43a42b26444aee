import type { JobSpec, ReplicaGroup, RunPolicy, TrainingPolicy } from '@muster/crd-schema';
import type { Labels, Owner, ReplicaCount } from '@muster/labels';
import type { Settings } from './settings.ts';

/** All replicas of one type. */
export interface Group extends ReplicaGroup, ReplicaCount {
  /** The container whose exit code counts. */
  readonly mainContainer: string | undefined;
  /** See `Framework.batchJobType`. */
  readonly inBatchJob?: boolean;
  /** No pod of the group is created until all of these hold. */
  readonly dependsOn?: readonly Dependency[];
  /** What follows it needs only its results. So once it is complete, Muster's own restarts do not run it again. */
  readonly runsOnce?: boolean;
  /** It comes before the training, as a download does. It is no member of the gang, and never gets the wrapper. */
  readonly isPreparation?: boolean;
}

/** `Complete`: all replicas of that type have succeeded. `Ready`: each has succeeded or is ready. */
export interface Dependency {
  readonly type: string;
  readonly status: 'Ready' | 'Complete';
}

/** A job's spec with its defaults applied, and the names and addresses that follow from it. */
export interface Job<Spec extends JobSpec = JobSpec, Type extends string = string> extends Owner {
  readonly annotations: Readonly<Record<string, string>>;
  readonly spec: Spec;
  /** Its own fields, or else the administrator's defaults. */
  readonly runPolicy: RunPolicy;
  /** The values of its `muster/` annotations, or else the administrator's defaults. */
  readonly policy: TrainingPolicy;
  readonly groups: readonly Group[];
  /** The sum of `replicas` over all types. */
  readonly total: number;
  /** False when the spec is too broken to say which pods are wanted. No pod is then created or removed by scaling. */
  readonly isBuildable: boolean;
  /** Selects all of its pods and Services. */
  readonly selector: Labels;
  readonly settings: Settings;
  group(type: Type): Group | undefined;
  has(type: Type): boolean;
  /** The number of replicas of a type; 0 for a type that the job does not have. */
  count(type: Type): number;
  /** The port that this type's main container declares under the kind's port name, or else the kind's default. */
  port(type: Type): number;
  podName(type: Type, index?: number): string;
  /** The DNS name by which the job's other pods reach a replica. */
  host(type: Type, index?: number): string;
  hosts(type: Type): string[];
}

/** One replica of one job. */
export interface Replica<Spec extends JobSpec = JobSpec, Type extends string = string> {
  readonly job: Job<Spec, Type>;
  readonly type: Type;
  readonly index: number;
}
