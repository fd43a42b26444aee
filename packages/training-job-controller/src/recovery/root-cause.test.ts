import { expect, test } from '@jest/globals';
import { timestamp } from '@muster/controller-runtime';
import { jax, pytorch } from '../frameworks/all.ts';
import { running, START } from '../test-env.fixture.ts';
import { crash, fail, bind, wait } from './recovery.fixture.ts';

const plain = (runPolicy = {}) => running(jax, { Worker: 3 }, { runPolicy });
const causeOf = (env) => env.settle().record.history.at(-1).first.pod;

test('the first to fail is named with all that is known of it, and outlives its pod', () => {
  const env = bind(plain({ cleanPodPolicy: 'All' }), 'worker-2', 'gpu-7');
  fail(env, 'worker-0', { code: 1, ago: 9 });
  fail(env, 'worker-2', {
    code: 3,
    reason: 'Error',
    message: 'Traceback\n\u001b[31mValueError: nan\n',
  }).settle();
  expect(env.names()).toEqual([]);
  expect(env.record.history).toMatchObject([
    {
      action: 'Fail',
      first: {
        pod: 'j-worker-2',
        type: 'Worker',
        index: 2,
        node: 'gpu-7',
        exitCode: 3,
        message: expect.stringContaining('Traceback'),
        at: timestamp(START - 10_000),
      },
      others: { count: 1, pods: ['j-worker-0'] },
    },
  ]);
  expect(env.state.message).toBe(
    'JAXJob n/j failed because pod j-worker-2 on node gpu-7 failed with exit code 3: ValueError: nan; j-worker-0 failed after it.',
  );
});

test.each([
  [{ code: 137, reason: 'OOMKilled' }, { code: 137 }],
  [{ code: 139 }, { code: 1 }],
  [{ code: 137 }, { code: 134 }],
])('within one second, %j is taken as the cause rather than %j', (cause, effect) => {
  expect(causeOf(fail(fail(plain(), 'worker-0', effect), 'worker-1', cause))).toBe('j-worker-1');
});

test('among equals, the first to be reported is taken as the cause', () => {
  expect(causeOf(fail(fail(plain(), 'worker-2', { code: 1 }), 'worker-0', { code: 1 }))).toBe('j-worker-2');
});

test('a fresh ordinary failure waits two seconds for the report of its cause', () => {
  const env = fail(plain(), 'worker-0', { code: 1, ago: 0 });
  expect([env.reconcile(), env.plan().requeueAt]).toEqual([0, START + 2000]);
  expect(causeOf(fail(env, 'worker-1', { code: 137, ago: 0 }))).toBe('j-worker-1');
  expect(causeOf(wait(fail(plain(), 'worker-0', { code: 1, ago: 0 })))).toBe('j-worker-0');
});

test('a later failure is attributed to the first, even when it is the one that ends the job', () => {
  const env = running(pytorch, { Master: { restartPolicy: 'Never' }, Worker: 1 });
  env.now += 100_000;
  fail(env, 'worker-0', { code: 137, reason: 'OOMKilled' }).settle().now += 30_000;
  fail(env, 'master-0', { code: 1 }).settle();
  expect(env.record.history).toMatchObject([{ action: 'Fail', reason: 'OOMKilled' }]);
  expect(env.state.message).toContain(
    'pod j-worker-0 failed with exit code 137 (OOMKilled); j-master-0 failed after it',
  );
});

test('a crash that the kubelet restarts in place is remembered once, and changes nothing else', () => {
  const env = crash(running(pytorch, { Worker: 2 }), 'worker-1', {
    code: 137,
    reason: 'OOMKilled',
  }).settle();
  expect([env.restartOperator().reconcile(), env.conditions, env.counted('deleted_pods')]).toEqual([
    0,
    'Created Running',
    0,
  ]);
  env.now += 20_000;
  crash(env, 'worker-1', { code: 1, restarts: 2 }).settle();
  expect(env.record.history).toMatchObject([
    { inPlace: true, reason: 'OOMKilled' },
    { inPlace: true, reason: 'Error' },
  ]);
});

test('a backoff limit that crashes have used up names the crash', () => {
  const env = running(pytorch, { Worker: 2 }, { runPolicy: { backoffLimit: 1 } });
  expect(crash(env, 'worker-1', { code: 7 }).settle().state.message).toContain(
    'restarted once: pod j-worker-1 failed with exit code 7',
  );
});

test('a job whose fatal failure was recorded fails, although the operator died and the pod went', () => {
  const env = fail(plain(), 'worker-1', { code: 1 });
  env.reconcile(1);
  env.remove('pods', 'j-worker-1').restartOperator().settle();
  expect([env.state.type, env.record.history.length]).toEqual(['Failed', 1]);
  expect(env.state.message).toContain('j-worker-1');
});

test('the time to run and the time to recover are each measured once', () => {
  const env = running(pytorch, { Worker: 2 });
  const timings = () =>
    env.reports
      .filter(({ histogram }) => histogram)
      .map(({ histogram, seconds }) => `${histogram.name} ${seconds}`);
  fail(env, 'worker-0', { code: 1 }).settle().now += 7000;
  env.runAll().restartOperator().settle().replicaSpecs.Worker.replicas = 3;
  env.settle().runAll();
  expect(timings()).toEqual([
    'muster_training_time_to_running_seconds 0',
    'muster_training_time_to_recover_seconds 7',
  ]);
  expect(env.reports.filter(({ labels }) => labels?.cause).map(({ labels }) => labels)).toEqual([
    { job_namespace: 'n', framework: 'pytorch', scope: 'pod', cause: 'Error' },
  ]);
});

test('times that Kubernetes leaves null leave the record readable', () => {
  const env = running(pytorch, { Worker: 2 });
  const conditions = [
    { type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler', lastTransitionTime: null },
  ];
  fail(env.setPod('worker-0', 'Running', { conditions }).terminate('worker-0'), 'worker-1', {
    code: 1,
    finishedAt: null,
  });
  expect(env.settle().record.history).toMatchObject([{ reason: 'Preempted', others: { count: 1 } }]);
});

test.each([{ code: 137, reason: 'OOMKilled' }, { code: 139 }])(
  '%j is a cause of its own, however soon after another',
  (exit) => {
    const env = running(pytorch, { Master: 1, Worker: 1 });
    env.now += 100_000;
    fail(env, 'worker-0', { code: 1 }).settle().now += 5000;
    expect(causeOf(fail(env, 'master-0', exit))).toBe('j-master-0');
  },
);
