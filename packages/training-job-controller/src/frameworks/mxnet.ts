import { MXJob } from '@muster/crd-schema';
import { defineFramework } from '../define-framework.ts';
import type { Job } from '../job.ts';
import { memoizePerJob } from '../memoize.ts';
import { byType } from './peers.ts';

const shared = memoizePerJob((job: Job) => {
  const cluster = byType(job, ({ type }) => {
    const port = job.port(type);
    return job.hosts(type).map((url) => ({ url, port }));
  });
  const labels = byType(job, ({ template }) => template.metadata?.annotations?.['tuner-server-key'] ?? '');
  return `"cluster":${JSON.stringify(cluster)},"labels":${JSON.stringify(labels)}`;
});

export const mxnet = defineFramework(MXJob, {
  lead: (job) => (['Scheduler', 'Tuner'] as const).find((type) => job.has(type)) ?? 'Worker',
  longRunningTypes: ['TunerTracker', 'TunerServer'],
  isMaster: ({ type }) => type === 'Server',
  env({ job, type, index }) {
    const role = type.toLowerCase();
    const hasScheduler = job.count('Scheduler') > 0;
    return {
      MX_CONFIG: `{${shared(job)},"task":${JSON.stringify({ type: role, index })}}`,
      DMLC_PS_ROOT_PORT: hasScheduler ? job.port('Scheduler') : 0,
      DMLC_PS_ROOT_URI: hasScheduler ? job.host('Scheduler') : '',
      DMLC_NUM_SERVER: job.count('Server'),
      DMLC_NUM_WORKER: job.count('Worker'),
      DMLC_ROLE: role,
      DMLC_USE_KUBERNETES: 1,
      DMLC_WORKER_ID: type === 'Worker' ? index : undefined,
    };
  },
});
