import { XGBoostJob } from '@muster/crd-schema';
import { defineFramework } from '../define-framework.ts';
import type { Job } from '../job.ts';
import { memoizePerJob } from '../memoize.ts';

const workerAddresses = memoizePerJob((job: Job) => job.hosts('Worker').join(','));

/** LightGBM jobs use this kind too. */
export const xgboost = defineFramework(XGBoostJob, {
  lead: () => 'Master',
  env: ({ job, type, index }) => ({
    MASTER_PORT: job.port('Master'),
    MASTER_ADDR: job.host('Master'),
    WORLD_SIZE: job.total,
    RANK: type === 'Worker' ? job.count('Master') + index : index,
    PYTHONUNBUFFERED: 1,
    ...(job.total > 1 && { WORKER_PORT: job.port('Worker'), WORKER_ADDRS: workerAddresses(job) }),
  }),
  // The tracker binds its port without SO_REUSEADDR, so the last attempt's connections would hold that for a minute.
  replacedTypes: ['Master'],
  upstreamCompat: { endsWithRunningEntry: true },
});
