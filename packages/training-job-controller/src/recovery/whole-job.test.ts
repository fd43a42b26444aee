import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { frameworks, jax, pytorch } from '../frameworks/all.ts';
import { running, START } from '../test-env.fixture.ts';
import { annotate, annotated, crash, fail, preempt, uids, wait } from './recovery.fixture.ts';

const whole = (runPolicy = {}, more = {}) =>
  annotated(pytorch, { Master: 1, Worker: 2 }, { 'restart-scope': 'job', ...more }, { runPolicy }).runAll();
const shapes = {
  TFJob: { Worker: 2 },
  XGBoostJob: { Master: 1, Worker: 1 },
  MPIJob: { Launcher: 1, Worker: 1 },
};

test.each(frameworks.map((each) => [each.kind.kind, each]))(
  'one failure restarts every replica of a %s, as its second attempt',
  (kind, framework) => {
    const env = annotated(framework, shapes[kind] ?? { Worker: 2 }, { 'restart-scope': 'job' }).runAll();
    const before = uids(env);
    expect(env.variables('worker-0').at(-1)).toBe('MUSTER_ATTEMPT=1');
    expect(fail(env, 'worker-0', { code: 1 }).settle().conditions).toBe('Created Restarting');
    wait(env).runAll();
    expect([env.conditions, env.names().length, uids(env).filter((uid) => before.includes(uid))]).toEqual([
      'Created Running',
      2,
      [],
    ]);
    expect([
      env.variables('worker-0').at(-1),
      env.pod('worker-0').metadata.annotations['muster/attempt'],
    ]).toEqual(['MUSTER_ATTEMPT=2', '2']);
  },
);

test('no new pod is made until the last old one is gone, whatever those exit with, and the Services stay', () => {
  const env = whole();
  const services = env.all('services');
  env.holdsDeletedPods = true;
  fail(env, 'worker-1', { code: 137 }).settle().setPod('master-0', 'Succeeded', { code: 0 });
  env.now += 3600_000;
  env.remove('pods', 'j-worker-0').remove('pods', 'j-worker-1').restartOperator().settle();
  expect([env.names(), env.conditions]).toEqual([['j-master-0'], 'Created Restarting']);
  expect([env.finishDeletions().settle().names().length, env.all('services')]).toEqual([3, services]);
});

test('an incident counts once however many ranks fail, and the limit ends the job', () => {
  const env = whole({ backoffLimit: 1 });
  const failAll = () =>
    ['worker-1', 'master-0', 'worker-0'].forEach((name, order) =>
      fail(env, name, { code: 1, ago: 10 - order }),
    );
  failAll();
  expect(env.settle().state.message).toBe(
    'PyTorchJob n/j is restarting as a whole, for attempt 2, because pod j-worker-1 failed with exit code 1; 2 other replicas failed after it.',
  );
  expect([env.record.replacements, env.counted('jobs_restarted'), env.counted('jobs_failed')]).toEqual([
    1, 1, 0,
  ]);
  wait(env).runAll();
  failAll();
  expect(env.settle().state).toMatchObject({
    type: 'Failed',
    message: expect.stringContaining('backoff limit of 1: pod j-worker-1'),
  });
});

test('a replica that had succeeded runs again with the rest', () => {
  const env = whole().setPod('worker-0', 'Succeeded', { code: 0 }).settle();
  expect(wait(fail(env, 'worker-1', { code: 1 })).names()).toHaveLength(3);
});

test('a container that the kubelet restarted in place restarts the job', () => {
  const env = crash(whole(), 'worker-0', { code: 137, reason: 'OOMKilled' }).settle();
  expect([env.names(), env.record.history[0]]).toMatchObject([
    [],
    { reason: 'OOMKilled', scope: 'job', first: { pod: 'j-worker-0' } },
  ]);
});

test("a sidecar's restart does not, nor an old crash from before the operator ran", () => {
  const env = running(pytorch, { Worker: 2 });
  crash(env, 'worker-0', { code: 1, ago: 3600 }).restartOperator();
  env.setPod('worker-1', 'Running', {
    containerStatuses: [{ name: 'mesh', restartCount: 3, lastState: { terminated: { exitCode: 1 } } }],
  });
  const before = env.sandbox.writes.length;
  annotate(env, { 'restart-scope': 'job' }).settle();
  expect(env.sandbox.writes.length - before).toBe(1);
  expect(env.record).toEqual({
    version: 1,
    uid: 'job-uid',
    revision: 3,
    defaults: {},
    time: { phase: 'running', since: env.job.status.startTime },
    fullyUp: { startTime: env.job.status.startTime, sizes: { Worker: 2 } },
  });
});

test('a preemption uses no retry although other ranks fail after it, and the delay still applies', () => {
  const env = whole({ backoffLimit: 0 });
  fail(preempt(env, 'worker-0'), 'master-0', { code: 1 }).settle().finishDeletions().settle();
  expect([env.state.type, env.record.replacements, env.plan().requeueAt]).toEqual([
    'Restarting',
    undefined,
    START + 2000,
  ]);
  expect(env.record.history[0]).toMatchObject({
    action: 'RestartFree',
    reason: 'Preempted',
    others: { pods: ['j-master-0'] },
  });
});

test('the delay doubles up to five minutes, and starts over after ten minutes without a failure', () => {
  const env = whole();
  const delay = () => {
    const failedAt = env.now;
    return (wait(fail(env, 'worker-0', { code: 1 })).runAll().now - failedAt) / 1000;
  };
  expect(Array.from({ length: 10 }, delay)).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  env.now += 600_000;
  expect(delay()).toBe(2);
  expect(env.record.history.map(({ attempt }) => attempt)).toEqual([1, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
});

test('the deadline still ends a job between attempts', () => {
  const env = whole({ activeDeadlineSeconds: 1 });
  expect(wait(fail(env, 'worker-0', { code: 1 })).state).toMatchObject({
    type: 'Failed',
    message: expect.stringContaining('deadline'),
  });
});

test('a permanent exit code still fails the job', () => {
  const env = annotated(
    jax,
    { Worker: { replicas: 2, restartPolicy: 'ExitCode' } },
    { 'restart-scope': 'job' },
  ).runAll();
  expect(fail(env, 'worker-0', { code: 1 }).settle().state.type).toBe('Failed');
});

describe("an administrator's default", () => {
  const options = { jobDefaults: { 'muster/restart-scope': 'job' } };
  const afterFailure = (restartPolicy, annotations) =>
    fail(
      annotated(jax, { Worker: { replicas: 2, restartPolicy } }, annotations, {}, options).runAll(),
      'worker-0',
      { code: 1 },
    ).settle();

  test("applies, and the job's own annotation wins", () => {
    expect([
      afterFailure('OnFailure', {}).names().length,
      afterFailure('OnFailure', { 'restart-scope': 'pod' }).names().length,
    ]).toEqual([0, 2]);
  });

  test('does not make a Never job retry', () => {
    expect(afterFailure('Never', {}).state.type).toBe('Failed');
  });
});

test('each request restarts any job once, at once and without using a retry', () => {
  const env = running(jax, { Worker: 2 }, { runPolicy: { backoffLimit: 0 } });
  for (const token of ['a', 'b'])
    annotate(env, { 'restart-requested': token }).settle().restartOperator().runAll();
  expect([
    env.conditions,
    env.counted('created_pods'),
    env.record.history.map(({ reason }) => reason),
  ]).toEqual(['Created Running', 6, ['Requested', 'Requested']]);
});

test('a request that was copied with the manifest restarts nothing', () => {
  expect(annotated(jax, { Worker: 2 }, { 'restart-requested': 'a' }).runAll().counted('created_pods')).toBe(
    2,
  );
});

test('two attempts never overlap and each counts once, wherever the operator crashes', () => {
  const step = fc.tuple(
    fc.constantFrom('fail', 'finishDeletions', 'wait', 'suspend'),
    fc.nat(2),
    fc.option(fc.nat(3), { nil: undefined }),
  );
  const property = fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
    const env = annotated(jax, { Worker: 3 }, { 'restart-scope': 'job' }, { runPolicy: {} }).runAll();
    const failed = new Set();
    env.holdsDeletedPods = true;
    for (const [what, index, crashAfter] of steps) {
      const pod = env.pod(`worker-${index}`);
      if (what === 'fail' && pod) {
        fail(env, `worker-${index}`, { code: 1 });
        failed.add(pod.metadata.annotations['muster/attempt']);
      }
      if (what === 'finishDeletions' && pod?.metadata.deletionTimestamp)
        env.remove('pods', pod.metadata.name);
      if (what === 'wait') env.now += 300_000;
      if (what === 'suspend') env.job.spec.runPolicy.suspend = !env.job.spec.runPolicy.suspend;
      env.reconcile(crashAfter);
      if (crashAfter !== undefined) env.restartOperator();
      expect(
        new Set(env.all('pods').map(({ metadata }) => metadata.annotations['muster/attempt'])).size,
      ).toBeLessThanOrEqual(1);
      expect(env.conditions).not.toContain('Failed');
      expect(env.record.replacements ?? 0).toBeLessThanOrEqual(failed.size);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 120 });
});

test.each([
  ['restart-scope', 'job'],
  ['failure-rules', '[{ action: Fail, exitCodes: [1] }]'],
])('a worker that times out waiting for a slow master is no failure under %s', (key, value) => {
  const env = annotated(pytorch, { Master: 1, Worker: 1 }, { [key]: value });
  const before = uids(env);
  const lastState = { terminated: { exitCode: 1, finishedAt: '2029-12-31T23:59:00Z' } };
  const initContainerStatuses = [
    { name: 'init-pytorch', restartCount: 1, state: { running: {} }, lastState },
  ];
  env.setPod('worker-0', 'Pending', { initContainerStatuses }).settle();
  expect([env.conditions, uids(env), env.record.history]).toEqual(['Created', before, undefined]);
});

test('the pods that a restart deleted are not taken for missing pods of the next attempt', () => {
  const env = whole();
  for (const name of env.names()) env.remove('pods', name);
  // Each time, only the first write gets through.
  env.reconcile(1);
  env.now += 60_000;
  env.restartOperator().reconcile(1);
  env.settle();
  expect([env.record.incidents, env.names().length]).toEqual([1, 3]);
});

test('a pod that was deleted while no operator ran restarts the job without using a retry, but a new index does not', () => {
  const env = whole({ backoffLimit: 0 });
  env.replicaSpecs.Worker.replicas = 3;
  expect(env.restartOperator().settle().runAll().record.history).toBeUndefined();
  env.remove('pods', 'j-worker-1').restartOperator().settle();
  expect([env.names(), env.record.history]).toMatchObject([
    [],
    [{ action: 'RestartFree', summary: expect.stringContaining('j-worker-1') }],
  ]);
});

test('pods are not taken for deleted after an earlier release, which leaves fullyUp as it is, resumed the job', () => {
  const env = whole();
  const { fullyUp } = env.record;
  env.job.spec.runPolicy.suspend = true;
  env.settle().now += 60_000;
  env.job.spec.runPolicy.suspend = false;
  env.reconcile();
  annotate(env, { record: { ...env.record, fullyUp } }).restartOperator();
  expect([env.names(), env.settle().names().length, env.record.history]).toEqual([[], 3, undefined]);
});

test('a rank that fails by itself after the restart has begun is noted, and one that we stop is not', () => {
  const env = whole();
  env.holdsDeletedPods = true;
  fail(env, 'worker-1', { code: 137 }).settle();
  fail(fail(env, 'master-0', { code: 1 }), 'worker-0', { code: 143 })
    .settle()
    .restartOperator()
    .settle();
  expect(env.record.history).toMatchObject([
    { first: { pod: 'j-worker-1' }, others: { count: 1, pods: ['j-master-0'] } },
  ]);
});

test('a job that fails before its pod shows as Failed neither stops nor deletes that pod', () => {
  const runPolicy = { backoffLimit: 0, cleanPodPolicy: 'Running' };
  const env = annotated(jax, { Worker: 2 }, { 'restart-scope': 'job' }, { runPolicy }).runAll();
  expect(env.setPod('worker-0', 'Running', { code: 137 }).settle().state.type).toBe('Failed');
  expect(env.all('pods').map(({ metadata, spec }) => [metadata.name, spec.activeDeadlineSeconds])).toEqual([
    ['j-worker-0', undefined],
  ]);
});
