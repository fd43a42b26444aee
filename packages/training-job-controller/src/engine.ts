import type { EventSpec, LoadedRecord } from '@muster/controller-runtime';
import type { JobDefaults, JobStatus, TrainingRecord } from '@muster/crd-schema';
import type { KindConfig } from './describe-job.ts';
import type { ChildResource } from './framework.ts';
import type { Gang } from './gang/gang.ts';
import type { JobPolicy, RecoveryContext } from './policy.ts';
import type { ReplicaSources } from './replica-sources.ts';

/** Everything that the planner of one kind is configured with. None of it changes between reconciles. */
export interface Engine extends KindConfig {
  readonly policies: readonly JobPolicy[];
  readonly sources: ReplicaSources;
  readonly gang: Gang | undefined;
  /** The gang's PodGroup, then the framework's own child resources. */
  readonly childResources: readonly ChildResource[];
  readonly writeLimit: number;
}

/** The defaults that hold for a job. */
export interface ChosenDefaults {
  readonly values: JobDefaults;
  /** Set while the Namespace has yet to be read. The job must not start, and is reconciled again by this time. */
  readonly awaitedUntil?: number;
  /** Whether the job would lose some of them if it started although its record could not be written. */
  readonly needStoring?: boolean;
  /** What to report once they are stored. */
  readonly reports?: readonly EventSpec[];
}

/** What is needed to turn the state machine's step into a plan. */
export interface ReconcileContext extends Engine, RecoveryContext {
  readonly loadedRecord: LoadedRecord<TrainingRecord>;
  readonly defaults: ChosenDefaults;
  readonly createdAt: string | undefined;
  /** The stored status. It is read only to build the next status, and to avoid reporting anything twice. */
  readonly status: JobStatus;
  /** See `CachedJob`. */
  readonly wasUp: boolean;
}
