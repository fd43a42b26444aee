import { expect, test } from '@jest/globals';
import { frameworks, mpi, tensorflow } from '../frameworks/all.ts';
import { container, InPlaceEnv, runningInPlace } from './in-place.fixture.ts';

const STOPPING = ['stop 1', 'stop 1', 'stop 1'];
const SECOND_ATTEMPT = ['run 2', 'run 2', 'run 2'];
const FAILED = { event: 'Failed' };

test('a crash restarts every rank in its own pod, at once, and counts once', () => {
  const env = runningInPlace();
  const { uids } = env;
  env.crash('worker-0').settle();
  expect(env.instructions).toEqual(STOPPING);
  expect(env.state.message).toMatch(
    /restarting in place, for attempt 2, because pod j-worker-0 .* exit code 137/,
  );

  env.crash('worker-1', 1).logs({ 'worker-0': FAILED, 'worker-1': FAILED }).startContainers().startLogs();
  expect(env.instructions).toEqual(SECOND_ATTEMPT);
  expect(env.uids).toEqual(uids);
  expect(env.pod('master-0').metadata.annotations['muster/attempt']).toBe('2');
  expect(env.record).toMatchObject({ incidents: 1, replacements: 1 });
  expect(env.incident).toMatchObject({
    keepsPods: true,
    first: { pod: 'j-worker-0', exitCode: 137 },
    others: { pods: ['j-worker-1'] },
    recoveredAt: expect.any(String),
  });
  expect(env.conditions).toBe('Created Running');
  expect(
    env.reports.filter(({ counter }) => counter?.name.includes('in_place')).map(({ labels }) => labels.pods),
  ).toEqual(['kept']);
});

test('the crash of an earlier attempt is no failure for a new operator, and the next crash is', () => {
  const env = runningInPlace().failAndRecover('worker-0').restartOperator().wait(3600);
  expect(env.record.incidents).toBe(1);
  expect(env.crash('worker-0').settle().instructions).toEqual(['stop 2', 'stop 2', 'stop 2']);
});

test.each([
  ['a rank has not stopped', { 'master-0': {} }, /pod j-master-0 on node master-0 has not stopped attempt 1/],
  [
    'a log cannot be read',
    { 'master-0': { problem: 'no route' } },
    /the log of pod j-master-0 .* cannot be read/,
  ],
  [
    'a crash is in a log and not yet in the status',
    { 'worker-1': FAILED },
    /pod j-worker-1 .* has not stopped/,
  ],
])('no rank starts while %s', (_, ends, message) => {
  const env = runningInPlace()
    .crash('worker-0')
    .logs({ 'worker-0': FAILED, ...ends });
  expect(env.state.message).not.toMatch(message);
  expect(env.wait(10).instructions).toEqual(STOPPING);
  expect(env.state.message).toMatch(message);
});

test('a second crash within ten minutes waits for the delay, and for the kubelet to start the container', () => {
  const env = runningInPlace().failAndRecover('worker-0').crash('worker-0').logs({ 'worker-0': FAILED });
  expect(env.wait(10).instructions).toEqual(['stop 2', 'stop 2', 'stop 2']);
  expect(env.state.message).toContain('its kubelet has yet to start the container again');
  expect(env.startContainers().instructions).toEqual(['run 3', 'run 3', 'run 3']);

  env.crash('worker-1').startContainers().logs({ 'worker-1': FAILED });
  expect(env.wait(7).instructions).toEqual(['stop 3', 'stop 3', 'stop 3']);
  expect(env.wait(1).instructions).toEqual(['run 4', 'run 4', 'run 4']);
});

test("a pod is changed when its kubelet's back-off ends, so that its container is started at once", () => {
  const env = runningInPlace().failAndRecover('worker-0').crash('worker-0').logs({ 'worker-0': FAILED });
  const refreshedAfter = (seconds) =>
    env.wait(seconds).pod('worker-0').metadata.annotations['muster/volumes-refreshed'];
  const [before, first, unchanged, second] = [9, 1, 9, 1].map(refreshedAfter);
  expect([before, unchanged]).toEqual([undefined, first]);
  expect(new Set([before, first, second]).size).toBe(3);
});

test('a deleted pod is replaced alone once it has gone, and the others wait for it', () => {
  const env = runningInPlace();
  const { uids } = env;
  env.terminate('worker-1').logs();
  expect(env.instructions).toEqual(['stop 1', 'stop 1', 'run 1']);
  expect(env.finishDeletions().settle().instructions).toEqual(STOPPING);

  expect(env.startContainers().instructions).toEqual(SECOND_ATTEMPT);
  expect(env.uids).toEqual({ ...uids, 'worker-1': expect.not.stringMatching(`^${uids['worker-1']}$`) });
  expect(env.record.incidents).toBe(1);
  expect(env.record.replacements).toBeUndefined();
});

test.each([
  ['has succeeded', {}, (env) => env.setPod('worker-1', 'Succeeded', { code: 0 }).settle().crash('worker-0')],
  [
    'has only a sidecar left',
    {},
    (env) => env.setContainer('worker-1', { state: { terminated: { exitCode: 0 } } }).crash('worker-0'),
  ],
  ['is still pending', {}, (env) => env.setPod('worker-1', 'Pending').crash('worker-0')],
  ['is on a node to avoid', { 'muster/avoid-node-after': '1' }, (env) => env.crash('worker-1')],
  [
    'fails in an init container',
    {},
    (env) =>
      env.setPod('worker-1', 'Pending', {
        initContainerStatuses: [{ name: 'download', state: { terminated: { exitCode: 137 } } }],
      }),
  ],
])('a pod that %s is replaced alone', (_, annotations, fail) => {
  const env = runningInPlace({ annotations });
  const { uids } = env;
  // The replacement gets the same node, since a node is avoided only where there is a choice.
  fail(env).startContainers().logs();
  expect(env.instructions).toEqual(SECOND_ATTEMPT);
  expect(env.shortNames.filter((name) => env.uids[name] !== uids[name])).toEqual(['worker-1']);
});

test.each([0, 1, 2, 3, 4, 5])(
  'an operator that crashes after %i writes of every step restarts the job once',
  (writes) => {
    const env = runningInPlace();
    const { uids } = env;
    env.crash('worker-0').reconcile(writes);
    env.restartOperator().settle();
    expect(env.instructions).toEqual(STOPPING);

    const { key, target } = env.barrierPoll;
    env.sandbox.setPollResult(key, new Map(target.pods.map(({ uid }) => [uid, { event: 'Stopped' }])));
    env.reconcile();
    env.reconcile(writes);
    expect(env.restartOperator().startContainers().instructions).toEqual(SECOND_ATTEMPT);
    expect(env.uids).toEqual(uids);
    expect(env.record).toMatchObject({ incidents: 1, replacements: 1 });
  },
);

test('a stop instruction that arrives late is taken back, and hides no crash', () => {
  const env = runningInPlace().failAndRecover('worker-0');
  const annotations = { 'muster/wrapper-instruction': '{"attempt":1,"stop":true}' };
  env.crash('worker-0').edit('pods', 'j-worker-0', { metadata: { annotations } }).settle();
  expect(env.instructions).toEqual(['stop 2', 'stop 2', 'stop 2']);
});

test.each([
  ['to stop', (env, answers) => env.logs(answers)],
  ['to start', (env, answers) => env.startLogs(answers)],
])('an instruction %s that the kubelet has missed is delivered again, ever less often', (what, read) => {
  const env = runningInPlace().crash('worker-0').startContainers();
  if (what === 'to start') env.logs().restartOperator();
  const refreshesAfter = (seconds) => {
    read(env, { 'worker-1': { firstReadAt: 0, lastReadAt: seconds * 1000 } });
    return env.shortNames
      .map((name) => env.pod(name).metadata.annotations['muster/volumes-refreshed'])
      .join();
  };
  expect([1, 2, 3, 4, 7, 10].map(refreshesAfter)).toEqual([
    ',,',
    ',,0-0',
    ',,0-0',
    ',,0-1',
    ',,0-1',
    ',,0-2',
  ]);
  expect(env.wait(10).state.message).toMatch(
    /pod j-worker-1 on node worker-1 has not (stopped attempt 1|started attempt 2)/,
  );
  expect(env.incident.recoveredAt).toBeUndefined();

  if (what === 'to stop') env.logs();
  expect(env.startLogs().incident.recoveredAt).toBeDefined();
  expect(env.sandbox.polls).toEqual([]);
});

test('a container that cannot be started again is named, and misses the startup deadline', () => {
  const env = runningInPlace({ annotations: { 'muster/startup-deadline': '1m' } })
    .crash('worker-0')
    .logs();
  expect(env.instructions).toEqual(SECOND_ATTEMPT);
  expect(env.state.message).not.toContain('Waiting');
  const state = { waiting: { reason: 'ImagePullBackOff', message: 'unauthorized' } };
  env.setContainer('worker-0', { state, lastState: { terminated: { exitCode: 137 } } }).startLogs();
  expect(env.state.message).toContain('Pod j-worker-0: unauthorized');
  expect(env.incident.recoveredAt).toBeUndefined();
  expect(env.wait(60).incident.reason).toBe('StartupDeadline');
});

test('a container that SIGTERM has ended has to be back before the barrier, as its node may be rebooting', () => {
  const env = runningInPlace().crash('worker-0', 143).logs({ 'worker-0': FAILED });
  expect(env.instructions).toEqual(STOPPING);
  expect(env.startContainers().instructions).toEqual(SECOND_ATTEMPT);
});

test('the other ranks start without a replacement whose init container goes on, since it may wait for them', () => {
  const env = runningInPlace().terminate('worker-1').settle().finishDeletions().logs();
  env.setPod('worker-1', 'Pending', { initContainerStatuses: [{ name: 'wait', state: { running: {} } }] });
  expect(env.wait(29).instructions).toEqual(STOPPING);
  expect(env.wait(1).instructions).toEqual(SECOND_ATTEMPT);
});

test('the barrier stays reached while the record cannot be written', () => {
  const env = runningInPlace().crash('worker-0').settle();
  const { key, target } = env.barrierPoll;
  env.sandbox.setPollResult(key, new Map(target.pods.map(({ uid }) => [uid, { event: 'Stopped' }])));
  const { patch, polls } = env.plan();
  expect(patch.value.metadata.annotations['muster/record']).not.toContain('restarting');
  expect(polls).toEqual([env.barrierPoll]);
});

test('a damaged instruction is repaired', () => {
  const env = runningInPlace().failAndRecover('worker-0');
  env.edit('pods', 'j-worker-1', { metadata: { annotations: { 'muster/wrapper-instruction': '{' } } });
  expect(env.settle().instructions).toEqual(SECOND_ATTEMPT);
});

test.each([
  ['a crash', (env) => env.crash('worker-0'), undefined],
  ['an eviction', (env) => env.terminate('worker-0'), 'SIGUSR1'],
  ['a request', (env) => (env.job.metadata.annotations['muster/restart-requested'] = 'now'), 'SIGUSR1'],
])(
  'after %s the ranks are stopped with the grace, and the checkpoint signal %s',
  (_, fail, checkpointSignal) => {
    const env = runningInPlace({
      annotations: { 'muster/checkpoint-signal': 'USR1', 'muster/restart-grace': '2m' },
    });
    expect(env.instruction('master-0')).toEqual({ attempt: 1, checkpointSignal: 'SIGUSR1' });
    fail(env);
    expect(env.settle().instruction('master-0')).toEqual({
      attempt: 1,
      stop: true,
      graceSeconds: 120,
      checkpointSignal,
    });
  },
);

test('a stall timeout that is added later makes the running wrappers end unfinished lines', () => {
  const env = runningInPlace();
  env.job.metadata.annotations['muster/stall-timeout'] = '20s';
  expect(env.settle().instruction('worker-0')).toEqual({ attempt: 1, endLinesAfterSeconds: 5 });
});

test('the stall timeout starts again with each attempt, although the containers are older', () => {
  const env = runningInPlace({ annotations: { 'muster/stall-timeout': '1m' } }).wait(3600);
  const silence = () => {
    env.sandbox.setPollResult('logs', { kind: 'silent' });
    return env.settle().record.incidents;
  };
  expect(silence()).toBe(1);
  env.logs().wait(59);
  expect(silence()).toBe(1);
  env.wait(1);
  expect(silence()).toBe(2);
});

test.each([
  ['Never', 1, 'Restarting'],
  ['ExitCode', 137, 'Restarting'],
  ['ExitCode', 1, 'Failed'],
])('under restartPolicy %s, exit code %i leaves the job %s', (restartPolicy, code, state) => {
  const env = runningInPlace({ replicas: { Master: { container, restartPolicy }, Worker: { container } } });
  expect(env.crash('master-0', code).settle().state.type).toBe(state);
});

test('a crash restarts the whole job even if the annotation has been removed, since its wrapper would wait for ever', () => {
  const env = runningInPlace();
  delete env.job.metadata.annotations['muster/restart-strategy'];
  env.crash('worker-0').settle().wait(2);
  expect(env.instructions).toEqual([undefined, undefined, undefined]);
  expect(env.incident.recreatedBecause).toBeUndefined();
});

test('a job that ends leaves no wrapper waiting, and other pods as they are', () => {
  const stopped = (env) => env.shortNames.filter((name) => env.pod(name).spec.activeDeadlineSeconds === 1);
  const succeeded = runningInPlace().setPod('master-0', 'Succeeded', { code: 0 }).settle();
  expect(stopped(succeeded.crash('worker-1').settle())).toEqual(['worker-1']);

  const late = runningInPlace({ spec: { runPolicy: { activeDeadlineSeconds: 60 } } })
    .crash('worker-0')
    .settle()
    .wait(60);
  expect(late.state.type).toBe('Failed');
  expect(stopped(late)).toEqual(late.shortNames);
});

test('a job that is suspended at the barrier resumes with new pods', () => {
  const env = runningInPlace().crash('worker-0').settle();
  env.job.spec.runPolicy = { suspend: true };
  expect(env.settle().names()).toEqual([]);
  env.job.spec.runPolicy = { suspend: false };
  expect(env.startContainers().instructions).toEqual(SECOND_ATTEMPT);
  expect(env.messagesOf('RecreatingPods')).toEqual([]);
});

test('a dynamic TensorFlow worker may still fail alone', () => {
  const replicas = { Chief: { container }, Worker: { container } };
  const env = runningInPlace({ framework: tensorflow, replicas, spec: { enableDynamicWorker: true } });
  expect(env.shortNames.map((name) => env.pod(name).spec.restartPolicy)).toEqual(['OnFailure', 'Never']);
  expect(env.setPod('worker-0', 'Failed', { code: 1 }).settle().instructions).toEqual(['run 1', 'run 1']);
});

test("MPI's launcher starts only once a crashed worker's container is back, and the list of workers stays whole", () => {
  const env = runningInPlace({ framework: mpi, replicas: { Launcher: { container }, Worker: 2 } });
  const { data } = env.get('configmaps', 'j-config');
  expect(env.crash('worker-0').logs({ 'worker-0': FAILED }).instructions).toEqual(STOPPING);
  expect(env.get('configmaps', 'j-config').data).toEqual(data);
  expect(env.startContainers().instructions).toEqual(SECOND_ATTEMPT);
});

const REPLICA_TYPES = {
  PyTorchJob: ['Master', 'Worker'],
  TFJob: ['Chief', 'PS', 'Worker'],
  MPIJob: ['Launcher', 'Worker'],
  XGBoostJob: ['Master', 'Worker'],
  PaddleJob: ['Worker'],
  JAXJob: ['Worker'],
  MXJob: ['Scheduler', 'Server', 'Worker'],
};

test.each(frameworks.map((each) => [each.kind.kind, each]))('a %s restarts in place', (kind, framework) => {
  const replicas = Object.fromEntries(REPLICA_TYPES[kind].map((type) => [type, { container }]));
  const env = new InPlaceEnv({ framework, replicas }).startContainers();
  const { uids } = env;
  expect(new Set(env.failAndRecover('worker-0').instructions)).toEqual(new Set(['run 2']));
  const replaced = env.shortNames.filter((name) => env.uids[name] !== uids[name]);
  expect(replaced).toEqual(kind === 'XGBoostJob' ? ['master-0'] : []);
});
