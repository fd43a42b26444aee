import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { frameworks, jax, pytorch } from '../frameworks/all.ts';
import { running, START } from '../world.fixture.ts';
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
    const world = annotated(framework, shapes[kind] ?? { Worker: 2 }, { 'restart-scope': 'job' }).runAll();
    const before = uids(world);
    expect(world.env('worker-0').at(-1)).toBe('MUSTER_ATTEMPT=1');
    expect(fail(world, 'worker-0', { code: 1 }).settle().conditions).toBe('Created Restarting');
    wait(world).runAll();
    expect([
      world.conditions,
      world.names().length,
      uids(world).filter((uid) => before.includes(uid)),
    ]).toEqual(['Created Running', 2, []]);
    expect([
      world.env('worker-0').at(-1),
      world.pod('worker-0').metadata.annotations['muster/attempt'],
    ]).toEqual(['MUSTER_ATTEMPT=2', '2']);
  },
);

test('no new pod is made until the last old one is gone, whatever those exit with, and the Services stay', () => {
  const world = whole();
  const services = world.all('services');
  world.lingering = true;
  fail(world, 'worker-1', { code: 137 }).settle().set('master-0', 'Succeeded', { code: 0 });
  world.now += 3600_000;
  world.drop('pods', 'j-worker-0').drop('pods', 'j-worker-1').restartOperator().settle();
  expect([world.names(), world.conditions]).toEqual([['j-master-0'], 'Created Restarting']);
  expect([world.reap().settle().names().length, world.all('services')]).toEqual([3, services]);
});

test('an incident counts once however many ranks it takes down, and the limit ends the job', () => {
  const world = whole({ backoffLimit: 1 });
  const disaster = () =>
    ['worker-1', 'master-0', 'worker-0'].forEach((name, order) =>
      fail(world, name, { code: 1, ago: 10 - order }),
    );
  disaster();
  expect(world.settle().state.message).toBe(
    'PyTorchJob n/j is restarting as a whole, for attempt 2, because pod j-worker-1 failed with exit code 1; 2 other replicas failed after it.',
  );
  expect([world.record.replacements, world.counted('jobs_restarted'), world.counted('jobs_failed')]).toEqual([
    1, 1, 0,
  ]);
  wait(world).runAll();
  disaster();
  expect(world.settle().state).toMatchObject({
    type: 'Failed',
    message: expect.stringContaining('backoff limit of 1: pod j-worker-1'),
  });
});

test('a replica that had succeeded runs again with the rest', () => {
  const world = whole().set('worker-0', 'Succeeded', { code: 0 }).settle();
  expect(wait(fail(world, 'worker-1', { code: 1 })).names()).toHaveLength(3);
});

test('a container that the kubelet restarted in place restarts the job', () => {
  const world = crash(whole(), 'worker-0', { code: 137, reason: 'OOMKilled' }).settle();
  expect([world.names(), world.record.history[0]]).toMatchObject([
    [],
    { reason: 'OOMKilled', scope: 'job', first: { pod: 'j-worker-0' } },
  ]);
});

test("a sidecar's restart does not, nor a crash that the job outlived before the policy was set", () => {
  const world = running(pytorch, { Worker: 2 });
  crash(world, 'worker-0', { code: 1, ago: 3600 });
  world.set('worker-1', 'Running', {
    containerStatuses: [{ name: 'mesh', restartCount: 3, lastState: { terminated: { exitCode: 1 } } }],
  });
  expect(annotate(world, { 'restart-scope': 'job' }).pass()).toBe(0);
});

test('a preemption is free although the ranks that it drags down fail, and still backs off', () => {
  const world = whole({ backoffLimit: 0 });
  fail(preempt(world, 'worker-0'), 'master-0', { code: 1 }).settle().reap().settle();
  expect([world.state.type, world.record.replacements, world.plan().wakeAt]).toEqual([
    'Restarting',
    undefined,
    START + 2000,
  ]);
  expect(world.record.history[0]).toMatchObject({
    action: 'RestartFree',
    reason: 'Preempted',
    others: { pods: ['j-master-0'] },
  });
});

test('the delay doubles up to five minutes, and starts over after a calm spell', () => {
  const world = whole();
  const delay = () => {
    const failedAt = world.now;
    return (wait(fail(world, 'worker-0', { code: 1 })).runAll().now - failedAt) / 1000;
  };
  expect(Array.from({ length: 10 }, delay)).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  world.now += 600_000;
  expect(delay()).toBe(2);
  expect(world.record.history.map(({ attempt }) => attempt)).toEqual([1, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
});

test('the deadline still ends a job between attempts', () => {
  const world = whole({ activeDeadlineSeconds: 1 });
  expect(wait(fail(world, 'worker-0', { code: 1 })).state).toMatchObject({
    type: 'Failed',
    message: expect.stringContaining('deadline'),
  });
});

test('a permanent exit code still fails the job', () => {
  const world = annotated(
    jax,
    { Worker: { replicas: 2, restartPolicy: 'ExitCode' } },
    { 'restart-scope': 'job' },
  ).runAll();
  expect(fail(world, 'worker-0', { code: 1 }).settle().state.type).toBe('Failed');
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

test('each request restarts any job once, for free and at once', () => {
  const world = running(jax, { Worker: 2 }, { runPolicy: { backoffLimit: 0 } });
  for (const token of ['a', 'b'])
    annotate(world, { 'restart-requested': token }).settle().restartOperator().runAll();
  expect([
    world.conditions,
    world.counted('created_pods'),
    world.record.history.map(({ reason }) => reason),
  ]).toEqual(['Created Running', 6, ['Requested', 'Requested']]);
});

test('a request that was copied with the manifest restarts nothing', () => {
  expect(annotated(jax, { Worker: 2 }, { 'restart-requested': 'a' }).runAll().counted('created_pods')).toBe(
    2,
  );
});

test('two attempts never overlap and each counts once, wherever the operator crashes', () => {
  const step = fc.tuple(
    fc.constantFrom('fail', 'reap', 'wait', 'suspend'),
    fc.nat(2),
    fc.option(fc.nat(3), { nil: undefined }),
  );
  const property = fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
    const world = annotated(jax, { Worker: 3 }, { 'restart-scope': 'job' }, { runPolicy: {} }).runAll();
    const failed = new Set();
    world.lingering = true;
    for (const [what, index, crashAfter] of steps) {
      const pod = world.pod(`worker-${index}`);
      if (what === 'fail' && pod) {
        fail(world, `worker-${index}`, { code: 1 });
        failed.add(pod.metadata.annotations['muster/attempt']);
      }
      if (what === 'reap' && pod?.metadata.deletionTimestamp) world.drop('pods', pod.metadata.name);
      if (what === 'wait') world.now += 300_000;
      if (what === 'suspend') world.job.spec.runPolicy.suspend = !world.job.spec.runPolicy.suspend;
      world.pass(crashAfter);
      if (crashAfter !== undefined) world.restartOperator();
      expect(
        new Set(world.all('pods').map(({ metadata }) => metadata.annotations['muster/attempt'])).size,
      ).toBeLessThanOrEqual(1);
      expect(world.conditions).not.toContain('Failed');
      expect(world.record.replacements ?? 0).toBeLessThanOrEqual(failed.size);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 120 });
});

test.each([
  ['restart-scope', 'job'],
  ['failure-rules', '[{ action: Fail, exitCodes: [1] }]'],
])('a worker that tires of waiting for a slow master is no failure under %s', (key, value) => {
  const world = annotated(pytorch, { Master: 1, Worker: 1 }, { [key]: value });
  const before = uids(world);
  const lastState = { terminated: { exitCode: 1, finishedAt: '2029-12-31T23:59:00Z' } };
  const initContainerStatuses = [
    { name: 'init-pytorch', restartCount: 1, state: { running: {} }, lastState },
  ];
  world.set('worker-0', 'Pending', { initContainerStatuses }).settle();
  expect([world.conditions, uids(world), world.record.history]).toEqual(['Created', before, undefined]);
});

test("an attempt's last counts are never taken for the next one's vanished pods", () => {
  const world = whole();
  for (const name of world.names()) world.drop('pods', name);
  // Each time, only the first write gets through.
  world.pass(1);
  world.now += 60_000;
  world.restartOperator().pass(1);
  world.settle();
  expect([world.record.incidents, world.names().length]).toEqual([1, 3]);
});

test('a pod that vanished while no operator ran restarts the job for free, but a new index does not', () => {
  const world = whole({ backoffLimit: 0 });
  world.replicaSpecs.Worker.replicas = 3;
  expect(world.restartOperator().settle().runAll().record.history).toBeUndefined();
  world.drop('pods', 'j-worker-1').restartOperator().settle();
  expect([world.names(), world.record.history]).toMatchObject([
    [],
    [{ action: 'RestartFree', summary: expect.stringContaining('j-worker-1') }],
  ]);
});

test('a rank that fails by itself after the restart has begun is noted, and one that we stop is not', () => {
  const world = whole();
  world.lingering = true;
  fail(world, 'worker-1', { code: 137 }).settle();
  fail(fail(world, 'master-0', { code: 1 }), 'worker-0', { code: 143 })
    .settle()
    .restartOperator()
    .settle();
  expect(world.record.history).toMatchObject([
    { first: { pod: 'j-worker-1' }, others: { count: 1, pods: ['j-master-0'] } },
  ]);
});
