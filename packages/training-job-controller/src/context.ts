import type { ObservedState } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import type { ClassifiedChildren } from '@muster/labels';
import type { BatchJobState } from './batch-job/state.ts';
import type { Framework } from './framework.ts';
import type { Job } from './job.ts';
import type { CachedPod } from './pods/cached-pod.ts';

/**
 * What recovery is decided from: the spec, the record, the pods and the time. The job's status is left out on
 * purpose. It is written after the record and may be delayed or pruned, so it can disagree with both.
 */
export interface JobContext {
  readonly framework: Framework;
  readonly job: Job;
  /** The job's `muster/record` annotation. */
  readonly record: TrainingRecord;
  readonly pods: ClassifiedChildren<CachedPod>;
  /** Set if the framework has a `batchJobType`. That Job's pods are among `pods`, although they are not the job's children. */
  readonly batch?: BatchJobState | undefined;
  /** The last state of each pod that someone else has deleted since the last reconcile. */
  readonly deletedPods: readonly CachedPod[];
  /** Any pod of the namespace that is known by this name, whoever owns it. */
  findPod(name: string): CachedPod | undefined;
  /** Whether the cache holds a replica's Service of this name. */
  readonly hasService: (name: string) => boolean;
  readonly observed: ObservedState;
  /** When the job started or was last resumed, in milliseconds since the epoch. Deadlines are measured from then. */
  readonly startedAt: number | undefined;
  /** In milliseconds since the epoch. */
  readonly now: number;
  /** The most writes of each sort that one plan may hold. The rest follow in the next reconcile. */
  readonly writeLimit: number;
}
