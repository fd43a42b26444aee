import type { CachedJob } from '@muster/training-job-controller/engine';
import type { ResolvedJob } from '../resolve/resolved-job.ts';
import { type CachedTrainJob, isManagedHere } from '../trainjob-source.ts';
import { engineSpecOf, withoutRuntime } from './spec.ts';
import { engineStatusOf } from './status.ts';

/** The TrainJob as the engine takes it. */
export function asCachedJob(job: CachedTrainJob, resolved: ResolvedJob = withoutRuntime(job)): CachedJob {
  const { loadedRecord } = job;
  const { record } = loadedRecord;
  return {
    ...job,
    spec: engineSpecOf(job, resolved, record.defaults),
    status: engineStatusOf({ ...job, record }, resolved),
    wasUp:
      !!record.time?.seconds?.running || !['queued', 'starting'].includes(record.time?.phase ?? 'queued'),
    isManagedElsewhere: !isManagedHere(job),
    recollection: loadedRecord,
  };
}
