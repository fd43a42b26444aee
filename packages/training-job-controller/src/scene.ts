import type { Observed, Recollection } from '@muster/controller-runtime';
import type { JobStatus, TrainingRecord } from '@muster/crd-schema';
import type { Arrangement } from '@muster/labels';
import type { Companion } from './companions/companion.ts';
import type { Framework } from './framework.ts';
import type { Gang } from './gang/gang.ts';
import type { Job } from './job.ts';
import type { CachedPod } from './pods/pod-source.ts';
import type { ReplicaSources } from './replica-sources.ts';
import type { Settings } from './settings.ts';

/** What stays the same for every job of one kind. */
export interface Engine {
  readonly framework: Framework;
  readonly settings: Settings;
  readonly sources: ReplicaSources;
  readonly gang: Gang | undefined;
  /** The framework's own, and the gang's PodGroup. */
  readonly companions: readonly Companion[];
  /** The most writes of each sort in one plan. The rest follow in the next, after other jobs have had their turn. */
  readonly limit: number;
}

/** Everything that one pass over one job decides from. */
export interface Scene extends Engine {
  readonly job: Job;
  readonly status: JobStatus;
  readonly recollection: Recollection<TrainingRecord>;
  readonly wasUp: boolean;
  readonly pods: Arrangement<CachedPod>;
  readonly observed: Observed;
  /** Milliseconds since the epoch. */
  readonly now: number;
}
