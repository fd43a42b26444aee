import { describe, expect, test } from '@jest/globals';
import { jax, mpi, pytorch, tensorflow } from '../frameworks/all.ts';
import { annotate, annotated, crash, fail, bind, preempt, wait } from '../recovery/recovery.fixture.ts';
import { running, START, TestEnv } from '../test-env.fixture.ts';

describe('failure rules', () => {
  const rules = [
    { action: 'Fail', exitCodes: [42], replicaTypes: ['master'] },
    { action: 'Fail', reasons: ['OOMKilled'] },
    { action: 'RestartFree', reasons: ['Disrupted'] },
    { action: 'RestartFree', exitCodes: ['70-79'] },
    { action: 'Restart', exitCodes: [42, 75] },
  ];
  const ruled = (restartPolicy) =>
    annotated(
      pytorch,
      { Master: { restartPolicy }, Worker: { restartPolicy } },
      { 'failure-rules': rules },
      { runPolicy: { backoffLimit: 5 } },
    ).runAll();
  const outcome = (env) => [env.settle().record.history[0].action, env.record.replacements ?? 0];

  test.each([
    ['master-0', { code: 42 }, ['Fail', 0]],
    ['worker-0', { code: 42 }, ['Restart', 1]],
    ['worker-0', { code: 75 }, ['RestartFree', 0]],
    ['worker-0', { code: 137, reason: 'OOMKilled' }, ['Fail', 0]],
    ['worker-0', { code: 1 }, ['Fail', 0]],
  ])('the first that matches decides for a Never %s with %j', (name, exit, expected) => {
    expect(outcome(fail(ruled('Never'), name, exit))).toEqual(expected);
  });

  test.each([
    ['preempted', (env) => preempt(env, 'worker-0')],
    ['evicted', (env) => env.setPod('worker-0', 'Failed', { reason: 'Evicted', code: 137 })],
    ['deleted', (env) => env.terminate('worker-0')],
  ])('a Never pod that is %s restarts after a delay, without using a retry', (_, disrupt) => {
    const env = disrupt(ruled('Never'));
    expect(outcome(env)).toEqual(['RestartFree', 0]);
    expect([env.finishDeletions().settle().names(), env.state.type]).toEqual([['j-master-0'], 'Restarting']);
    expect([wait(env).names().length, env.state.type]).toEqual([2, 'Running']);
  });

  test('they apply to a container that restarts in place: Fail ends the job, Restart leaves it to the kubelet, and RestartFree makes a new pod', () => {
    expect(
      crash(ruled('OnFailure'), 'worker-0', { code: 137, reason: 'OOMKilled' }).settle().state.type,
    ).toBe('Failed');
    expect(crash(ruled('OnFailure'), 'worker-0', { code: 42 }).settle().counted('deleted_pods')).toBe(0);
    const free = crash(ruled('OnFailure'), 'worker-0', { code: 70, restarts: 9 }).settle();
    expect([free.state.type, free.counted('deleted_pods'), free.record.replacements]).toEqual([
      'Restarting',
      1,
      undefined,
    ]);
  });
});

describe('a bad annotation', () => {
  test.each([
    ['stall-timeout', 'soon', 'such as 90s'],
    ['restart-scpe', 'job', 'muster/restart-scope'],
    ['failure-rules', '[{action: Fail, replicaTypes: [Master]}]', 'must be among Worker'],
  ])('%s fails a new job, and only warns a running one', (key, value, hint) => {
    expect(annotated(jax, { Worker: 1 }, { [key]: value }).state).toMatchObject({
      type: 'Failed',
      message: expect.stringContaining(hint),
    });
    const env = annotate(running(jax, { Worker: 1 }), { [key]: value }).settle();
    expect([env.state.type, env.events('JAXJobFailedValidation')[0].message]).toEqual([
      'Running',
      expect.stringContaining(`muster/${key}`),
    ]);
  });
});

describe('the startup deadline', () => {
  const stuck = (more = {}) => {
    const env = annotated(pytorch, { Master: 1, Worker: 2 }, { 'startup-deadline': '90s', ...more }).setPod(
      'worker-0',
      'Running',
    );
    return env.setPod('worker-1', 'Pending', {
      containerStatuses: [
        { name: 'pytorch', state: { waiting: { reason: 'ImagePullBackOff', message: 'no such image' } } },
      ],
    });
  };

  test('fails the job on time, with the cause', () => {
    const env = wait(stuck().restartOperator());
    expect([env.now - START, env.state.type]).toEqual([90_000, 'Failed']);
    expect(env.state.message).toContain(
      '2 of 3 replicas were not running by the startup deadline of 90 s: pod j-worker-1 is held up by ImagePullBackOff: no such image',
    );
  });

  test('starts again with each attempt', () => {
    const env = wait(wait(stuck({ 'restart-scope': 'job' })));
    expect([env.names().length, env.plan().requeueAt - env.now, env.record.history[0].reason]).toEqual([
      3,
      90_000,
      'StartupDeadline',
    ]);
  });

  test('no longer applies once all replicas have run', () => {
    const env = stuck().runAll();
    env.now += 3600_000;
    fail(env, 'worker-0', { code: 1 }).settle().restartOperator().settle();
    env.now += 3600_000;
    expect([env.settle().state.type, env.plan().requeueAt]).toEqual(['Running', undefined]);
  });
});

describe('the stall timeout', () => {
  function watched(more = {}) {
    const env = annotated(pytorch, { Master: 1, Worker: 2 }, { 'stall-timeout': '1m', ...more });
    for (const name of env.names()) bind(env, name.slice(2), 'node');
    return env.runAll();
  }
  function read(env, value, after = 60_000) {
    env.now += after;
    env.sandbox.setPollResult('logs', value);
    return env.settle();
  }

  test('asks the lead first, and only once every replica runs', () => {
    expect(watched().plan().polls[0].target).toMatchObject({
      seconds: 60,
      pods: [{ name: 'j-master-0', container: 'pytorch' }, {}, {}],
    });
    expect(watched().setPod('worker-1', 'Pending').plan().polls).toEqual([]);
    expect(bind(watched(), 'worker-1', null).plan().polls).toEqual([]);
  });

  test('fails the attempt when all are silent', () => {
    expect(read(watched(), { kind: 'silent' }).state.message).toContain(
      'failed because no replica has written to its log for 60 s',
    );
    expect(
      read(watched({ 'failure-rules': [{ action: 'Restart', reasons: ['Stalled'] }] }), {
        kind: 'silent',
      }).names(),
    ).toEqual([]);
  });

  test('does not fail a job that logs, that started too recently, or whose log cannot be read', () => {
    const unreadable = read(watched(), { kind: 'unreadable', problem: 'forbidden' });
    const states = [
      read(watched(), { kind: 'active' }),
      read(watched(), { kind: 'silent' }, 59_999),
      unreadable,
    ].map(({ state }) => state.type);
    expect([states, unreadable.events('LogsUnreadable').length]).toEqual([
      ['Running', 'Running', 'Running'],
      1,
    ]);
  });
});

test("a node on which enough attempts failed first is avoided, by preference and beside the user's own affinity", () => {
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [] },
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: {} }],
  };
  const env = annotated(
    jax,
    { Worker: { replicas: 2, pod: { affinity: { nodeAffinity } } } },
    { 'avoid-node-after': '2', 'restart-scope': 'job' },
  );
  const attempt = () => {
    bind(bind(env.runAll(), 'worker-0', 'innocent'), 'worker-1', 'bad');
    return wait(fail(fail(env, 'worker-0', { code: 1, ago: 5 }), 'worker-1', { code: 1 })).pod('worker-0')
      .spec.affinity.nodeAffinity;
  };
  expect(attempt()).toEqual(nodeAffinity);
  expect(attempt()).toEqual({
    ...nodeAffinity,
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 1, preference: {} },
      {
        weight: 100,
        preference: { matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['bad'] }] },
      },
    ],
  });
});

describe('finishing on the main container', () => {
  const sidecars = (runPolicy = {}) =>
    annotated(jax, { Worker: 2 }, { 'finish-on': 'main-container' }, { runPolicy }).runAll();
  const stopped = (env) => env.all('pods').map(({ spec }) => spec.activeDeadlineSeconds);

  test('is off by default', () => {
    expect(running(jax, { Worker: 1 }).setPod('worker-0', 'Running', { code: 0 }).reconcile()).toBe(0);
  });

  test("stops a pod's sidecars once its success is recorded, and ignores the Failed phase that results", () => {
    const env = sidecars().setPod('worker-1', 'Running', { code: 0 });
    env.reconcile(1);
    expect([env.record.succeeded, stopped(env)]).toEqual([{ Worker: '1' }, [undefined, undefined]]);
    expect(stopped(env.settle())).toEqual([undefined, 1]);
    annotate(env, { 'finish-on': 'pod' })
      .setPod('worker-1', 'Failed', { code: 0, reason: 'DeadlineExceeded' })
      .settle();
    expect([env.state.type, env.counts('Worker')]).toEqual(['Running', { active: 1, succeeded: 1 }]);
  });

  test('keeps the success of a stopped pod although a restore of etcd has lost both the record and the deadline', () => {
    const env = sidecars().setPod('worker-1', 'Failed', { code: 0, reason: 'DeadlineExceeded' }).settle();
    expect([env.state.type, env.counts('Worker')]).toEqual(['Running', { active: 1, succeeded: 1 }]);
  });

  test.each([
    [0, 'Succeeded'],
    [1, 'Failed'],
  ])('ends the job on code %i, and keeps the pods for their logs', (code, state) => {
    const env = sidecars({ cleanPodPolicy: 'Running' })
      .setPod('worker-0', 'Running', { code })
      .setPod('worker-1', 'Running', { code })
      .settle();
    expect([env.state.type, stopped(env)]).toEqual([state, [1, 1]]);
  });
});

test.each([
  [pytorch, { Master: 1, Worker: 1 }, ['master-0', 'worker-0']],
  [tensorflow, { Chief: 1, Worker: 1, PS: 1 }, ['chief-0', 'worker-0']],
  [mpi, { Launcher: 1, Worker: 1 }, ['launcher']],
])('success can wait for every replica that is meant to end (%#)', (framework, replicas, finishers) => {
  const env = annotated(framework, replicas, { 'success-policy': 'all-replicas' }).runAll();
  const states = finishers.map((name) => env.setPod(name, 'Succeeded', { code: 0 }).settle().state.type);
  expect(states).toEqual([...finishers.slice(1).map(() => 'Running'), 'Succeeded']);
});

test('a job that waits for all replicas is Running again once a worker is replaced after the master has succeeded', () => {
  const env = annotated(pytorch, { Master: 1, Worker: 1 }, { 'success-policy': 'all-replicas' }).runAll();
  env.setPod('master-0', 'Succeeded', { code: 0 }).settle();
  expect(fail(env, 'worker-0', { code: 137 }).settle().conditions).toBe('Created Restarting');
  expect(env.setPod('worker-0', 'Running').settle().conditions).toBe('Created Running');
  expect(env.setPod('worker-0', 'Succeeded', { code: 0 }).settle().state.type).toBe('Succeeded');
});

test('a dynamic worker whose failure is tolerated does not make it miss its startup deadline', () => {
  const env = annotated(
    tensorflow,
    { Worker: 2 },
    { 'startup-deadline': '1m' },
    { enableDynamicWorker: true },
  );
  fail(env.setPod('worker-0', 'Running'), 'worker-1', { code: 1 }).settle();
  env.now += 3600_000;
  expect([env.settle().conditions, env.record.isUp]).toEqual(['Created Running', true]);
});

test('a startup deadline that is set long after the start does not take a pending replacement for a late start', () => {
  const env = running(pytorch, { Worker: 2 });
  env.now += 86_400_000;
  fail(env, 'worker-0', { code: 1 }).settle().restartOperator();
  expect(annotate(env, { 'startup-deadline': '5m' }).settle().state.type).toBe('Running');
});

describe('a startup deadline that has passed, on a job that lacks pods', () => {
  test('is met if it was set together with a scale-up of a running job', () => {
    const env = running(jax, { Worker: 2 });
    env.now += 320_000;
    env.replicaSpecs.Worker.replicas = 3;
    annotate(env, { 'startup-deadline': '5m' }).restartOperator().settle();
    expect([env.state.type, env.names().length, env.record.isUp]).toEqual(['Running', 3, true]);
  });

  test('is missed if a pod was being replaced when an earlier release, which stores no isStarting, stopped', () => {
    const env = annotated(
      jax,
      { Worker: { replicas: 2, restartPolicy: 'OnFailure' } },
      { 'startup-deadline': '5m' },
    );
    env.holdsDeletedPods = true;
    fail(env.setPod('worker-0', 'Running'), 'worker-1', { code: 1 }).settle();
    annotate(env, { record: { ...env.record, isStarting: undefined } }).restartOperator();
    expect(wait(env).state.message).toContain('startup deadline of 300 s');
  });

  test('is missed if a quota has refused pods since an earlier release, which stores no isStarting', () => {
    const env = annotated(jax, { Worker: 4 }, { 'startup-deadline': '5m' });
    env.remove('pods', 'j-worker-2').remove('pods', 'j-worker-3');
    env.setPod('worker-0', 'Running').setPod('worker-1', 'Running').now += 320_000;
    annotate(env, { record: { ...env.record, isStarting: undefined } }).restartOperator();
    // Only the record is written, and no pod.
    env.reconcile(1);
    expect([env.record.isStarting, env.record.isUp]).toEqual([true, undefined]);
    expect(env.settle().state.message).toContain('2 of 4 replicas were not running by the startup deadline');
  });

  test('is not missed if it was set long after the start, together with a scale-up of a job without Services', () => {
    const env = running(mpi, { Launcher: 1, Worker: 2 }).runAll();
    env.now += 3600_000;
    env.replicaSpecs.Worker.replicas = 3;
    annotate(env, { 'startup-deadline': '5m' }).restartOperator().settle();
    expect([env.state.type, env.names().length]).toEqual(['Running', 4]);
  });

  test('is missed if it was in force from the start', () => {
    const env = annotate(new TestEnv(jax, { Worker: 2 }), { 'startup-deadline': '5m' });
    // The record, the status and the first pod.
    env.reconcile(3);
    env.setPod('worker-0', 'Running').now += 320_000;
    expect(env.restartOperator().settle().state.message).toContain(
      '1 of 2 replicas were not running by the startup deadline of 300 s: their pods could not be created',
    );
  });
});
