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
  type JobStatus,
  MANAGED_BY_OPERATOR,
  RECORD_ANNOTATION,
  type TrainingJob,
  type TrainingKind,
  trainingRecord,
  type TrainingRecord,
} from '@muster/crd-schema';
import { defineResource, type Resource, type Stored } from '@muster/kube-client';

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
  /** @deprecated Use `loadedRecord`. */
  readonly recollection: LoadedRecord<TrainingRecord>;
}

/** It repeats the whole spec, so it is not cached. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function trimJob(kind: TrainingKind, job: Stored<TrainingJob>, previous?: CachedJob): CachedJob {
  const {
    [RECORD_ANNOTATION]: recordText,
    [LAST_APPLIED]: lastApplied,
    ...annotations
  } = job.metadata.annotations ?? {};
  const { startTime, replicaStatuses = {} } = job.status ?? {};
  const countsAllReplicas = applyDefaults(kind, job).groups.every(({ type, replicas }) => {
    const { active = 0, succeeded = 0 } = replicaStatuses[type] ?? {};
    return active + succeeded >= replicas;
  });
  const loadedRecord = loadRecord(
    trainingRecord,
    recordText,
    job.metadata.uid,
    previous?.loadedRecord.record,
  );
  const { managedBy: self = MANAGED_BY_OPERATOR } = kind;
  return {
    isManagedElsewhere: (job.spec?.runPolicy?.managedBy ?? self) !== self,
    wasUp:
      startTime !== undefined &&
      (countsAllReplicas || (previous?.status.startTime === startTime && previous.wasUp)),
    metadata: trimMetadata(job.metadata),
    spec: job.spec,
    status: job.status ?? {},
    annotations,
    loadedRecord,
    restoredRecord: loadRestoredRecord(trainingRecord, job.metadata),
    recollection: loadedRecord,
  };
}

export const isManagedHere = (job: CachedJob): boolean => !job.isManagedElsewhere;

export function jobResource({ apiVersion, kind, plural }: TrainingKind): Resource<TrainingJob> {
  return defineResource(apiVersion, kind, plural);
}
