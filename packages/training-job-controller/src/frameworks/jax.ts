import { JAXJob } from '@muster/crd-schema';
import { defineFramework } from '../define-framework.ts';

export const jax = defineFramework(JAXJob, {
  lead: () => 'Worker',
  env: ({ job, index }) => ({
    PYTHONUNBUFFERED: 1,
    COORDINATOR_PORT: job.port('Worker'),
    COORDINATOR_ADDRESS: job.host('Worker'),
    NUM_PROCESSES: job.total,
    PROCESS_ID: index,
  }),
});
