import { TFJob } from '@muster/crd-schema';
import { defineFramework } from '../define-framework.ts';
import type { Job, Replica } from '../job.ts';
import { memoizePerJob } from '../memoize.ts';
import { mainExit } from '../pods/replica-states.ts';
import { byType } from './peers.ts';

const lead = (job: Job) => (['Chief', 'Master'] as const).find((type) => job.has(type)) ?? 'Worker';

export const tensorflow = defineFramework(TFJob, {
  lead,
  isMaster: ({ job, type, index }) => type === lead(job) && (type !== 'Worker' || index === 0),
  longRunningTypes: ['PS'],
  envIn: 'main',
  longEnvAdvice:
    'use fewer replicas or a shorter name, or set enableDynamicWorker, which lists no other workers',
  env(replica) {
    const { job } = replica;
    const isAlone = TFJob.replicaTypes.reduce((sum, type) => sum + job.count(type), 0) === 1;
    return isAlone
      ? {}
      : { TF_CONFIG: job.spec.enableDynamicWorker ? sparseConfig(replica) : fullConfig(replica) };
  },
  succeedsEarly(job, replicas) {
    const first = replicas.get('Worker', 0);
    if (lead(job) !== 'Worker' || job.spec.successPolicy === 'AllWorkers' || first?.state !== 'succeeded')
      return false;
    return mainExit(first)?.code === 0;
  },
  survivesLossOf: (job, type) => type === 'Worker' && job.spec.enableDynamicWorker === true,
});

function address(job: Job, type: string, index: number, port = job.port(type)): string {
  const { clusterDomain } = job.settings;
  return `${job.host(type, index)}.${job.namespace}.svc${clusterDomain && `.${clusterDomain}`}:${port}`;
}

function addresses(job: Job, type: string): string[] {
  const port = job.port(type);
  return Array.from({ length: job.count(type) }, (_, index) => address(job, type, index, port));
}

const cluster = memoizePerJob((job: Job) => JSON.stringify(byType(job, ({ type }) => addresses(job, type))));
const parameterServers = memoizePerJob((job: Job) => (job.has('PS') ? addresses(job, 'PS') : null));

function fullConfig({ job, type, index }: Replica): string {
  return `{"cluster":${cluster(job)},"task":${JSON.stringify({ type: type.toLowerCase(), index })},"environment":"cloud"}`;
}

/** For `enableDynamicWorker`. It lists no other worker, so it stays correct when workers are added or removed. */
function sparseConfig({ job, type, index }: Replica): string {
  const self = address(job, type, index);
  const worker = type === 'Worker' ? { [index]: self } : {};
  const ps = type === 'Worker' ? parameterServers(job) : type === 'PS' ? [self] : [];
  return JSON.stringify({ cluster: { worker, ps }, task: { type: type.toLowerCase(), index } });
}
