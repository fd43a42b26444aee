// Runs the examples of the release, unchanged, on the current packages. `api.test.ts` compiles them.
import { expect, test } from '@jest/globals';
import { runControllers, systemClock } from '@muster/controller-runtime';
import { memoryClient, MemoryCluster, Sandbox } from '@muster/controller-runtime/sandbox';
import { crdFor, PyTorchJob } from '@muster/crd-schema';
import { exitedStatus } from '@muster/fake-kubelet';
import { Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { trainingJobControllers } from '@muster/training-job-controller';
import { silentLog } from './metrics.fixture.ts';
import { dask, DaskJob } from './released/programs/dask/dask.ts';
import { Sweep, sweepController } from './released/programs/sweep/sweep.ts';
import { runPods } from './sandboxes.fixture.ts';

test('the sweep controller runs one job after another, and counts how they ended', async () => {
  const cluster = new MemoryCluster(systemClock);
  const stop = new AbortController();
  const sweep = { namespace: 'n', name: 'rates' };
  cluster.create(Sweep, {
    metadata: sweep,
    spec: { image: 'train', command: ['train'], values: ['1', '2'], parallelism: 1 },
  });
  const running = runControllers([sweepController], {
    client: memoryClient(cluster),
    log: silentLog,
    signal: stop.signal,
  });
  try {
    for (const [index, type] of ['Succeeded', 'Failed'].entries()) {
      await eventually(`job ${index} to be created`, () =>
        expect(cluster.list(PyTorchJob)).toHaveLength(index + 1),
      );
      cluster.put(PyTorchJob, {
        ...cluster.list(PyTorchJob)[index],
        status: { conditions: [{ type, status: 'True' }] },
      });
    }
    await eventually('both jobs to be counted', () =>
      expect(cluster.get(Sweep, sweep).status).toEqual({ succeeded: 1, failed: 1 }),
    );
  } finally {
    stop.abort();
    await running;
  }
  expect(crdFor(Sweep).metadata.name).toBe('sweeps.example.com');
});

test('the Dask framework runs a job, which succeeds with its client', () => {
  const sandbox = new Sandbox(trainingJobControllers([dask])[0]);
  const replica = { replicas: 1, template: { spec: { containers: [{ name: 'dask', image: 'dask' }] } } };
  sandbox.put(DaskJob, {
    metadata: { name: 'd' },
    spec: { daskReplicaSpecs: { Scheduler: replica, Worker: replica, Client: replica } },
  });
  runPods(sandbox);
  const client = sandbox.get(Pods, 'd-client-0');
  expect(client.spec.containers[0].env).toContainEqual({
    name: 'DASK_SCHEDULER_ADDRESS',
    value: 'tcp://d-scheduler-0:8786',
  });

  sandbox.put(Pods, { ...client, status: exitedStatus(client, 0, { at: sandbox.now }) });
  sandbox.settle();
  expect(sandbox.get(DaskJob, 'd').status.conditions.at(-1).type).toBe('Succeeded');
  expect(crdFor(DaskJob).metadata.name).toBe('daskjobs.kubeflow.org');
});
