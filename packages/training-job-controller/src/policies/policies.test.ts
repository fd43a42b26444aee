import { describe, expect, test } from '@jest/globals';
import { jax, mpi, pytorch, tensorflow } from '../frameworks/all.ts';
import {
  annotate,
  annotated,
  crash,
  fail,
  iso,
  place,
  preempt,
  uids,
  wait,
} from '../recovery/recovery.fixture.ts';
import { running, START } from '../world.fixture.ts';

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
  const outcome = (world) => [world.settle().record.history[0].action, world.record.replacements ?? 0];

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
    ['preempted', (world) => preempt(world, 'worker-0')],
    ['evicted', (world) => world.set('worker-0', 'Failed', { reason: 'Evicted', code: 137 })],
    ['deleted', (world) => world.terminate('worker-0')],
  ])('a Never pod that is %s restarts for free, after a delay', (_, disrupt) => {
    const world = disrupt(ruled('Never'));
    expect(outcome(world)).toEqual(['RestartFree', 0]);
    expect([world.reap().settle().names(), world.state.type]).toEqual([['j-master-0'], 'Restarting']);
    expect([wait(world).names().length, world.state.type]).toEqual([2, 'Running']);
  });

  test('they see a crash in place: Fail ends the job, Restart leaves it to the kubelet, and RestartFree makes a new pod', () => {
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
    const world = annotate(running(jax, { Worker: 1 }), { [key]: value }).settle();
    expect([world.state.type, world.events('JAXJobFailedValidation')[0].message]).toEqual([
      'Running',
      expect.stringContaining(`muster/${key}`),
    ]);
  });
});

describe('the startup deadline', () => {
  const stuck = (more = {}) => {
    const world = annotated(pytorch, { Master: 1, Worker: 2 }, { 'startup-deadline': '90s', ...more }).set(
      'worker-0',
      'Running',
    );
    return world.set('worker-1', 'Pending', {
      containerStatuses: [
        { name: 'pytorch', state: { waiting: { reason: 'ImagePullBackOff', message: 'no such image' } } },
      ],
    });
  };

  test('fails the job on time, with the cause', () => {
    const world = wait(stuck().restartOperator());
    expect([world.now - START, world.state.type]).toEqual([90_000, 'Failed']);
    expect(world.state.message).toContain(
      '2 of 3 replicas were not running by the startup deadline of 90 s: pod j-worker-1 is held up by ImagePullBackOff: no such image',
    );
  });

  test('starts again with each attempt', () => {
    const world = wait(wait(stuck({ 'restart-scope': 'job' })));
    expect([world.names().length, world.plan().wakeAt - world.now, world.record.history[0].reason]).toEqual([
      3,
      90_000,
      'StartupDeadline',
    ]);
  });

  test('is met for good once all replicas have run', () => {
    const world = stuck().runAll();
    world.now += 3600_000;
    fail(world, 'worker-0', { code: 1 }).settle().restartOperator().settle();
    expect([world.state.type, world.plan().wakeAt]).toEqual(['Running', undefined]);
  });
});

describe('the stall timeout', () => {
  function watched(more = {}) {
    const world = annotated(pytorch, { Master: 1, Worker: 2 }, { 'stall-timeout': '1m', ...more });
    for (const name of world.names()) place(world, name.slice(2), 'node');
    return world.runAll();
  }
  function read(world, value, after = 60_000) {
    world.now += after;
    world.readings.logs = { value, target: world.plan().polls[0].target, startedAt: world.now };
    return world.settle();
  }

  test('asks the lead first, and only once every replica runs', () => {
    expect(watched().plan().polls[0].target).toMatchObject({
      seconds: 60,
      pods: [{ name: 'j-master-0', container: 'pytorch' }, {}, {}],
    });
    expect(watched().set('worker-1', 'Pending').plan().polls).toEqual([]);
    expect(place(watched(), 'worker-1', null).plan().polls).toEqual([]);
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

  test('spares a job that logs, that is younger, or whose log cannot be read', () => {
    const blind = read(watched(), { kind: 'unreadable', problem: 'forbidden' });
    const states = [
      read(watched(), { kind: 'active' }),
      read(watched(), { kind: 'silent' }, 59_999),
      blind,
    ].map(({ state }) => state.type);
    expect([states, blind.events('LogsUnreadable').length]).toEqual([['Running', 'Running', 'Running'], 1]);
  });
});

describe('a lost node', () => {
  function lost(seconds, annotations = { 'lost-node-grace': '1m' }) {
    const world = place(
      annotated(jax, { Worker: 2 }, annotations, { runPolicy: { backoffLimit: 0 } }).runAll(),
      'worker-1',
      'gpu-7',
    );
    world.lingering = true;
    world.readings.nodes = {
      value: { lost: new Map([['gpu-7', iso(START - seconds * 1000)]]) },
      startedAt: START,
    };
    return world;
  }

  test('is waited for during the grace, and without the annotation for ever', () => {
    expect([lost(59).pass(), lost(3600, {}).pass(), lost(3600, {}).plan().polls]).toEqual([0, 0, []]);
  });

  test('has its pod forced out and replaced, for free and even under Never', () => {
    const world = lost(60);
    world.pass();
    expect(world.plan().actions).toMatchObject([
      { verb: 'delete', force: true, target: { name: 'j-worker-1' } },
    ]);
    expect([world.reap().settle().runAll().state.type, world.record.history]).toMatchObject([
      'Running',
      [{ reason: 'NodeLost', action: 'RestartFree' }],
    ]);
  });

  test('does not hold up a whole-job restart', () => {
    const world = lost(60, { 'lost-node-grace': '1m', 'restart-scope': 'job' });
    world.pass();
    expect(world.plan().actions).toMatchObject([{ force: true, target: { name: 'j-worker-1' } }]);
  });

  test('in a large job is looked for only under pods that are not ready', () => {
    const world = annotated(jax, { Worker: 20 }, { 'lost-node-grace': '1m' });
    for (let index = 0; index < 20; index += 1) {
      place(world, `worker-${index}`, `n${index}`).set(`worker-${index}`, 'Running', {
        conditions: [{ type: 'Ready', status: index === 7 ? 'False' : 'True' }],
      });
    }
    expect(world.plan().polls[0].target).toEqual(['n7']);
  });
});

test("a node on which enough attempts failed first is avoided, by preference and beside the user's own affinity", () => {
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [] },
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: {} }],
  };
  const world = annotated(
    jax,
    { Worker: { replicas: 2, pod: { affinity: { nodeAffinity } } } },
    { 'avoid-node-after': '2', 'restart-scope': 'job' },
  );
  const attempt = () => {
    place(place(world.runAll(), 'worker-0', 'innocent'), 'worker-1', 'bad');
    return wait(fail(fail(world, 'worker-0', { code: 1, ago: 5 }), 'worker-1', { code: 1 })).pod('worker-0')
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
  const stopped = (world) => world.all('pods').map(({ spec }) => spec.activeDeadlineSeconds);

  test('is off by default', () => {
    expect(running(jax, { Worker: 1 }).set('worker-0', 'Running', { code: 0 }).pass()).toBe(0);
  });

  test('stops a leftover pod once its success is recorded, and is not fooled by the phase that gives it', () => {
    const world = sidecars().set('worker-1', 'Running', { code: 0 });
    world.pass(1);
    expect([world.record.succeeded, stopped(world)]).toEqual([{ Worker: '1' }, [undefined, undefined]]);
    expect(stopped(world.settle())).toEqual([undefined, 1]);
    annotate(world, { 'finish-on': 'pod' })
      .set('worker-1', 'Failed', { code: 0, reason: 'DeadlineExceeded' })
      .settle();
    expect([world.state.type, world.counts('Worker')]).toEqual(['Running', { active: 1, succeeded: 1 }]);
  });

  test.each([
    [0, 'Succeeded'],
    [1, 'Failed'],
  ])('ends the job on code %i, and keeps the pods for their logs', (code, state) => {
    const world = sidecars({ cleanPodPolicy: 'Running' })
      .set('worker-0', 'Running', { code })
      .set('worker-1', 'Running', { code })
      .settle();
    expect([world.state.type, stopped(world)]).toEqual([state, [1, 1]]);
  });
});

test.each([
  [pytorch, { Master: 1, Worker: 1 }, ['master-0', 'worker-0']],
  [tensorflow, { Chief: 1, Worker: 1, PS: 1 }, ['chief-0', 'worker-0']],
  [mpi, { Launcher: 1, Worker: 1 }, ['launcher']],
])('success can wait for every replica that is meant to end (%#)', (framework, replicas, finishers) => {
  const world = annotated(framework, replicas, { 'success-policy': 'all-replicas' }).runAll();
  const states = finishers.map((name) => world.set(name, 'Succeeded', { code: 0 }).settle().state.type);
  expect(states).toEqual([...finishers.slice(1).map(() => 'Running'), 'Succeeded']);
});

describe('one Service per job', () => {
  test('names each pod under it, and the addresses follow', () => {
    const world = annotated(pytorch, { Master: 1, Worker: 2 }, { services: 'per-job' });
    expect(world.all('services')).toMatchObject([
      {
        metadata: { name: 'j' },
        spec: { clusterIP: 'None', selector: { 'training.kubeflow.org/job-name': 'j' } },
      },
    ]);
    expect(world.pod('worker-1').spec).toMatchObject({ hostname: 'j-worker-1', subdomain: 'j' });
    expect(world.env('worker-1')).toContain('MASTER_ADDR=j-master-0.j');
    expect(world.pod('worker-1').spec.initContainers[0].command[2]).toContain(
      'nslookup j-master-0.j || getent hosts j-master-0.j;',
    );
    expect(annotated(tensorflow, { Worker: 2 }, { services: 'per-job' }).env('worker-0')[0]).toContain(
      '"j-worker-1.j.n.svc:2222"',
    );
  });

  test('waits, when asked for late, until no pod has the old addresses', () => {
    const world = running(jax, { Worker: 2 });
    const before = uids(world);
    expect([annotate(world, { services: 'per-job' }).pass(), uids(world)]).toEqual([0, before]);
    expect(annotate(world, { 'restart-requested': 'x' }).settle().names('services')).toEqual(['j']);
  });
});

test('a dynamic worker that the job lives without does not make it miss its startup deadline', () => {
  const world = annotated(
    tensorflow,
    { Worker: 2 },
    { 'startup-deadline': '1m' },
    { enableDynamicWorker: true },
  );
  fail(world.set('worker-0', 'Running'), 'worker-1', { code: 1 }).settle();
  world.now += 3600_000;
  expect([world.settle().conditions, world.record.isUp]).toEqual(['Created Running', true]);
});

test('a startup deadline that is set long after the start does not mistake a replacement for it', () => {
  const world = running(pytorch, { Worker: 2 });
  world.now += 86_400_000;
  fail(world, 'worker-0', { code: 1 }).settle().restartOperator();
  expect(annotate(world, { 'startup-deadline': '5m' }).settle().state.type).toBe('Running');
});
