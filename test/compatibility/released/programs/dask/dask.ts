// A new framework. Pods, Services, status, restarts, deadlines and the `muster/` annotations come from the engine.
import { defineTrainingKind, replicaSpecs, requiresType, runPolicy } from '@muster/crd-schema';
import { defineFramework } from '@muster/training-job-controller';
import * as z from 'zod';

export const DaskJob = defineTrainingKind({
  kind: 'DaskJob',
  description: 'A Dask scheduler and its workers, which last as long as one client.',
  framework: 'dask',
  spec: z.object({
    daskReplicaSpecs: replicaSpecs('The pods to run: Scheduler, Worker and Client.'),
    runPolicy,
  }),
  replicaField: 'daskReplicaSpecs',
  replicaTypes: ['Scheduler', 'Worker', 'Client'],
  mainContainer: 'dask',
  port: { name: 'scheduler', number: 8786 },
  defaultRestartPolicy: 'Never',
  rules: [requiresType('daskReplicaSpecs', 'Scheduler'), requiresType('daskReplicaSpecs', 'Client')],
});

export const dask = defineFramework(DaskJob, {
  lead: () => 'Client',
  endless: ['Scheduler', 'Worker'],
  env: ({ job }) => ({
    DASK_SCHEDULER_ADDRESS: `tcp://${job.host('Scheduler')}:${job.port('Scheduler')}`,
    WORKERS: job.count('Worker'),
    POD_IP: { fieldRef: { fieldPath: 'status.podIP' } },
  }),
});
