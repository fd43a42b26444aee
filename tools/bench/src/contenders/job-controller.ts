import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Jobs } from '@muster/kube-client';
import { findProgram, spawnChild } from '@muster/local-cluster';
import type { Job } from '@muster/kubernetes-api/batch/v1';
import { plannedWrites } from '../work/writes.ts';
import { asStored, type JobParams, NAMESPACE } from '../work/jobs.ts';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import type { Contender, MeasuredProcess } from './contender.ts';

export const jobController: Contender = {
  name: 'Indexed Job controller',
  isBaseline: false,
  // Its pods have generated names, and it creates no Service.
  expectedNames: (allParams) => ({
    pods: allParams.flatMap(({ name, replicas }) =>
      Array.from({ length: replicas }, (_, i) => `${name}-${i}-`),
    ),
    services: [],
  }),
  async prepare(env, allParams, scope) {
    const jobs = allParams.map(indexedJob);
    return {
      ...(await startJobController(env, scope)),
      begin: () => Promise.all(jobs.map((job) => env.client.submit(Jobs, job, { signal: scope.signal }))),
    };
  },
};

/** kube-controller-manager with only its Job controller, and no effective rate limit. */
export async function startJobController(
  { cluster }: BenchEnv,
  { signal, defer }: Scope,
): Promise<MeasuredProcess> {
  const logFile = join(cluster.directory, 'logs', 'job-controller.log');
  const log = openSync(logFile, 'a');
  const { child, exited, kill } = spawnChild(
    [
      await findProgram('kube-controller-manager'),
      `--kubeconfig=${cluster.kubeconfig}`,
      '--controllers=job-controller',
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=1000000',
      '--kube-api-burst=1000000',
    ],
    { env: {}, stdio: ['ignore', log, log] },
  );
  closeSync(log);
  defer(kill);
  const logged = () => readFileSync(logFile, 'utf8');
  while (child.exitCode === null && !/Caches are synced.*job/.test(logged()))
    await sleep(100, undefined, { signal });
  return { pid: child.pid ?? NaN, exitCause: exited.then(logged) };
}

/** Its pods have a worker's spec, with the environment and the init container, so that both sides store as much. */
function indexedJob(params: JobParams): Job {
  const { name, replicas } = params;
  const { children } = plannedWrites(asStored({ ...params, replicas: 2 }));
  const worker: Pod | undefined = children.find(
    ({ object }) => object.metadata.name === `${name}-worker-0`,
  )?.object;
  const { hostname, ...spec } = worker?.spec ?? { containers: [] };
  return {
    metadata: { namespace: NAMESPACE, name },
    spec: { completionMode: 'Indexed', completions: replicas, parallelism: replicas, template: { spec } },
  };
}
