import {
  type CachedObject,
  type LoadedRecord,
  loadRecord,
  loadRestoredRecord,
  type RestoredRecord,
  trimMetadata,
} from '@muster/controller-runtime';
import {
  applyDefaults,
  type FieldError,
  type JobStatus,
  MANAGED_BY_OPERATOR,
  RECORD_ANNOTATION,
  type TrainingJob,
  type TrainingKind,
  trainingRecord,
  type TrainingRecord,
} from '@muster/crd-schema';
import { defineResource, type Resource, type Stored, type StoredMeta } from '@muster/kube-client';

/** A job as the cache keeps it. */
export interface CachedJob extends CachedObject {
  readonly spec: TrainingJob['spec'];
  readonly status: JobStatus;
  /** The user's annotations, without the record, so that they can be copied to a child. */
  readonly annotations: Readonly<Record<string, string>>;
  readonly loadedRecord: LoadedRecord<TrainingRecord>;
  /** Set while the job has the annotation `muster/restored`. */
  readonly restoredRecord?: RestoredRecord | undefined;
  /**
   * Whether a status has counted every replica as running or succeeded since `startTime`. Its only use is to
   * measure the time to running once per start, and not again after a scale-up.
   */
  readonly wasUp: boolean;
  /** Set if another controller, such as MultiKueue, runs the job and writes its status. */
  readonly isManagedElsewhere?: boolean;
  /** The defaults of the runtime that the job was made from. They come before those of its namespace. */
  readonly runtimeDefaults?: Readonly<Record<string, string>> | undefined;
  /** Set if `spec` was derived from another object, which has been validated already: what is wrong with that one. */
  readonly errors?: readonly FieldError[];
  /** @deprecated Use `loadedRecord`. */
  readonly recollection: LoadedRecord<TrainingRecord>;
}

/** It repeats the whole spec, so it is not cached. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The part of a cached job that comes from its metadata. */
export type CachedJobMetadata = Pick<
  CachedJob,
  'metadata' | 'annotations' | 'loadedRecord' | 'restoredRecord'
>;

export function trimJobMetadata(metadata: StoredMeta, previous?: CachedJobMetadata): CachedJobMetadata {
  const {
    [RECORD_ANNOTATION]: text,
    [LAST_APPLIED]: lastApplied,
    ...annotations
  } = metadata.annotations ?? {};
  return {
    metadata: trimMetadata(metadata),
    annotations,
    loadedRecord: loadRecord(trainingRecord, text, metadata.uid, previous?.loadedRecord.record),
    restoredRecord: loadRestoredRecord(trainingRecord, metadata),
  };
}

export function trimJob(kind: TrainingKind, job: Stored<TrainingJob>, previous?: CachedJob): CachedJob {
  const { metadata, annotations, loadedRecord, restoredRecord } = trimJobMetadata(job.metadata, previous);
  const { startTime, replicaStatuses = {} } = job.status ?? {};
  const countsAllReplicas = applyDefaults(kind, job).groups.every(({ type, replicas }) => {
    const { active = 0, succeeded = 0 } = replicaStatuses[type] ?? {};
    return active + succeeded >= replicas;
  });
  const { managedBy: self = MANAGED_BY_OPERATOR } = kind;
  return {
    isManagedElsewhere: (job.spec?.runPolicy?.managedBy ?? self) !== self,
    wasUp:
      startTime !== undefined &&
      (countsAllReplicas || (previous?.status.startTime === startTime && previous.wasUp)),
    metadata,
    spec: job.spec,
    status: job.status ?? {},
    annotations,
    loadedRecord,
    restoredRecord,
    recollection: loadedRecord,
  };
}

export const isManagedHere = (job: CachedJob): boolean => !job.isManagedElsewhere;

export function jobResource({ apiVersion, kind, plural }: TrainingKind): Resource<TrainingJob> {
  return defineResource(apiVersion, kind, plural);
}
