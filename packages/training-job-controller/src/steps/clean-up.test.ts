import { describe, expect, test } from '@jest/globals';
import { jax, mxnet, paddle, pytorch, tensorflow } from '../frameworks/all.ts';
import { running, START } from '../test-env.fixture.ts';

function finished(runPolicy) {
  const env = running(pytorch, { Master: 1, Worker: 2 });
  env.job.spec.runPolicy = runPolicy;
  return env.setPod('worker-1', 'Pending').setPod('master-0', 'Succeeded', { code: 0 }).settle();
}
const all = ['j-master-0', 'j-worker-0', 'j-worker-1'];

test.each([
  [undefined, all, all],
  ['None', all, all],
  ['none', all, all],
  ['Running', ['j-master-0'], []],
  ['All', [], []],
])('the clean-up policy %s keeps what it should', (cleanPodPolicy, pods, services) => {
  const env = finished({ cleanPodPolicy });
  expect([env.state.type, env.names(), env.names('services')]).toEqual(['Succeeded', pods, services]);
});

test('after a success, running pods count as succeeded', () => {
  const env = finished({});
  expect([env.counts('Master'), env.counts('Worker')]).toEqual([{ succeeded: 1 }, { succeeded: 1 }]);
});

test('no pod is deleted before the ending is stored', () => {
  const env = running(jax, { Worker: 1 }, { runPolicy: { cleanPodPolicy: 'All' } }).setPod(
    'worker-0',
    'Succeeded',
    { code: 0 },
  );
  expect([env.reconcile(), env.state.type, env.names()]).toEqual([1, 'Succeeded', ['j-worker-0']]);
});

test('a finished job never starts again, whatever happens to it', () => {
  const env = finished({});
  env.replicaSpecs.Worker.replicas = 5;
  env.job.spec.runPolicy.suspend = true;
  env.setPod('worker-0', 'Failed').remove('pods', 'j-master-0').restartOperator();
  expect(env.reconcile()).toBe(0);
  expect([env.counted('jobs_created'), env.counted('jobs_successful')]).toEqual([1, 1]);
});

describe('the time to live', () => {
  test.each([pytorch, paddle, jax, mxnet, tensorflow])(
    'deletes a failed job by its uid, on time (%#)',
    (framework) => {
      const env = running(
        framework,
        { Worker: { restartPolicy: 'ExitCode' } },
        { runPolicy: { ttlSecondsAfterFinished: 60 } },
      );
      expect(env.setPod('worker-0', 'Failed', { code: 1 }).settle().plan()).toMatchObject({
        requeueAt: START + 60_000,
        actions: [],
      });
      env.now += 60_000;
      expect(env.plan().actions).toMatchObject([{ verb: 'delete', target: { name: 'j', uid: 'job-uid' } }]);
      expect(env.settle().events('SuccessfulDeleteJob')).toHaveLength(1);
    },
  );

  test('of 0 deletes at once', () => {
    expect(finished({ ttlSecondsAfterFinished: 0 }).isDeleted).toBe(true);
  });

  test("runs from the ending when Kubeflow's operator left no completion time", () => {
    const env = finished({ ttlSecondsAfterFinished: 5 });
    delete env.job.status.completionTime;
    expect(env.plan().requeueAt).toBe(START + 5000);
  });
});
