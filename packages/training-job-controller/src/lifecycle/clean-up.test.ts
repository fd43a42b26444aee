import { describe, expect, test } from '@jest/globals';
import { jax, mxnet, paddle, pytorch, tensorflow } from '../frameworks/all.ts';
import { running, START } from '../world.fixture.ts';

function finished(runPolicy) {
  const world = running(pytorch, { Master: 1, Worker: 2 });
  world.job.spec.runPolicy = runPolicy;
  return world.set('worker-1', 'Pending').set('master-0', 'Succeeded', { code: 0 }).settle();
}
const all = ['j-master-0', 'j-worker-0', 'j-worker-1'];

test.each([
  [undefined, all, all],
  ['None', all, all],
  ['none', all, all],
  ['Running', ['j-master-0'], []],
  ['All', [], []],
])('the clean-up policy %s keeps what it should', (cleanPodPolicy, pods, services) => {
  const world = finished({ cleanPodPolicy });
  expect([world.state.type, world.names(), world.names('services')]).toEqual(['Succeeded', pods, services]);
});

test('after a success, running pods count as succeeded', () => {
  const world = finished({});
  expect([world.counts('Master'), world.counts('Worker')]).toEqual([{ succeeded: 1 }, { succeeded: 1 }]);
});

test('no pod is deleted before the ending is stored', () => {
  const world = running(jax, { Worker: 1 }, { runPolicy: { cleanPodPolicy: 'All' } }).set(
    'worker-0',
    'Succeeded',
    { code: 0 },
  );
  expect(world.plan()).toEqual({ status: expect.anything() });
});

test('a finished job never starts again, whatever happens to it', () => {
  const world = finished({});
  world.replicaSpecs.Worker.replicas = 5;
  world.job.spec.runPolicy.suspend = true;
  world.set('worker-0', 'Failed').drop('pods', 'j-master-0').restartOperator();
  expect(world.pass()).toBe(0);
  expect([world.counted('jobs_created'), world.counted('jobs_successful')]).toEqual([1, 1]);
});

describe('the time to live', () => {
  test.each([pytorch, paddle, jax, mxnet, tensorflow])(
    'deletes a failed job by its uid, on time (%#)',
    (framework) => {
      const world = running(
        framework,
        { Worker: { restartPolicy: 'ExitCode' } },
        { runPolicy: { ttlSecondsAfterFinished: 60 } },
      );
      expect(world.set('worker-0', 'Failed', { code: 1 }).settle().plan()).toMatchObject({
        wakeAt: START + 60_000,
        actions: [],
      });
      world.now += 60_000;
      expect(world.plan().actions).toMatchObject([{ verb: 'delete', target: { name: 'j', uid: 'job-uid' } }]);
      expect(world.settle().events('SuccessfulDeleteJob')).toHaveLength(1);
    },
  );

  test('of 0 deletes at once', () => {
    expect(finished({ ttlSecondsAfterFinished: 0 }).job.metadata.deletionTimestamp).toBeDefined();
  });

  test('runs from the ending when the Go operator left no completion time', () => {
    const world = finished({ ttlSecondsAfterFinished: 5 });
    delete world.job.status.completionTime;
    expect(world.plan().wakeAt).toBe(START + 5000);
  });
});
