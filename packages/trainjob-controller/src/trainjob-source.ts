import type { Source } from '@muster/controller-runtime';
import { MANAGED_BY_TRAINER, TrainJob, type TrainJobObject, type TrainJobStatus } from '@muster/crd-schema';
import { type CachedJobMetadata, trimJobMetadata } from '@muster/training-job-controller/engine';

/** A TrainJob as the cache keeps it. */
export interface CachedTrainJob extends CachedJobMetadata {
  readonly spec: TrainJobObject['spec'];
  readonly status: TrainJobStatus;
}

export const trainJobs: Source<CachedTrainJob, TrainJobObject> = {
  resource: TrainJob,
  trim: ({ metadata, spec, status = {} }, previous) => ({
    ...trimJobMetadata(metadata, previous),
    spec,
    status,
  }),
};

/** What its user wrote. */
export function manifestOf({
  metadata: { name, namespace },
  annotations,
  spec,
}: CachedTrainJob): TrainJobObject {
  return {
    apiVersion: TrainJob.apiVersion,
    kind: TrainJob.kind,
    metadata: { name, namespace, annotations },
    spec,
  };
}

/** Otherwise MultiKueue runs the job in another cluster, and writes its status. */
export const isManagedHere = ({ spec }: CachedTrainJob): boolean =>
  (spec?.managedBy ?? MANAGED_BY_TRAINER) === MANAGED_BY_TRAINER;
