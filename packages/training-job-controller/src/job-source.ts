import { recall, type Recollection, type Tracked, trimMetadata } from '@muster/controller-runtime';
import {
  applyDefaults,
  type JobStatus,
  RECORD_ANNOTATION,
  type TrainingJob,
  type TrainingKind,
  trainingRecord,
  type TrainingRecord,
} from '@muster/crd-schema';
import { defineResource, type Resource, type Stored } from '@muster/kube-client';

/** A job as the cache keeps it. */
export interface CachedJob extends Tracked {
  readonly spec: TrainingJob['spec'];
  readonly status: JobStatus;
  /** The user's own, fit to be copied to a child. */
  readonly annotations: Readonly<Record<string, string>>;
  readonly recollection: Recollection<TrainingRecord>;
  /** Whether this process has seen every replica running or done since `startTime`. A scale-up is no new start. */
  readonly wasUp: boolean;
}

// It repeats the whole spec.
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function trimJob(kind: TrainingKind, job: Stored<TrainingJob>, previous?: CachedJob): CachedJob {
  const {
    [RECORD_ANNOTATION]: recorded,
    [LAST_APPLIED]: lastApplied,
    ...annotations
  } = job.metadata.annotations ?? {};
  const { startTime, replicaStatuses = {} } = job.status ?? {};
  const isUp = applyDefaults(kind, job).groups.every(({ type, replicas }) => {
    const { active = 0, succeeded = 0 } = replicaStatuses[type] ?? {};
    return active + succeeded >= replicas;
  });
  return {
    wasUp: startTime !== undefined && (isUp || (previous?.status.startTime === startTime && previous.wasUp)),
    metadata: trimMetadata(job.metadata),
    spec: job.spec,
    status: job.status ?? {},
    annotations,
    recollection: recall(trainingRecord, recorded, job.metadata.uid, previous?.recollection.record),
  };
}

export function jobResource({ apiVersion, kind, plural }: TrainingKind): Resource<TrainingJob> {
  return defineResource(apiVersion, kind, plural);
}
