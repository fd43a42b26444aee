import { describe, expect, test } from '@jest/globals';
import { timestamp } from '@muster/controller-runtime';
import { LogsEnv } from '../failure-logs/logs.fixture.ts';
import { jax, pytorch, tensorflow } from '../frameworks/all.ts';
import { annotate, fail } from '../recovery/recovery.fixture.ts';
import { RuntimeEnv } from '../runtime-env.fixture.ts';
import { manifest, TestEnv } from '../test-env.fixture.ts';
import { timeSpent } from './time-account.ts';

const container = { resources: { limits: { 'nvidia.com/gpu': 4 } } };
const workers = (replicas = 2, restartPolicy = 'ExitCode') => ({
  Worker: { replicas, restartPolicy, container },
});

const after = (env, seconds) => Object.assign(env, { now: env.now + seconds * 1000 });
const nonZero = (amounts) => Object.fromEntries(Object.entries(amounts).filter(([, amount]) => amount > 0));
const recordOf = ({ job }) => JSON.parse(job.metadata.annotations?.['muster/record'] ?? '{}');
function spent(env, now = env.now) {
  const { metadata, status = {} } = env.job;
  const job = { createdAt: metadata.creationTimestamp, status, stored: recordOf(env).time, accelerators: 8 };
  return timeSpent(job, now);
}
const seconds = (env, now) => nonZero(spent(env, now).seconds);
function counted(env, name) {
  const sums = {};
  for (const { counter, labels, by } of env.reports)
    if (counter?.name === name) sums[labels.phase] = (sums[labels.phase] ?? 0) + by;
  return nonZero(sums);
}
function suspend(env, value) {
  env.job.spec.runPolicy = { suspend: value };
  return env.settle();
}
const setState = (env, name, phase, state, more = {}) =>
  env.setPod(name, phase, { containerStatuses: [{ name: 'jax', restartCount: 0, state, ...more }] });

test('the accounts add up to the wall time, across a suspension, a whole-job restart and operator restarts', () => {
  const env = annotate(new TestEnv(jax, workers(), { runPolicy: { suspend: true } }), {
    'restart-scope': 'job',
  });
  suspend(after(env.settle(), 100), false);
  after(env, 20).runAll();
  after(env, 1000).restartOperator().settle();
  suspend(after(env, 500), true);
  suspend(after(env.restartOperator(), 300), false);
  after(env, 10).runAll();
  fail(after(env, 2000), 'worker-0', { code: 137 }).settle();
  after(env.restartOperator(), 5).settle();
  after(env, 35).runAll();
  after(env, 700).setPod('worker-0', 'Succeeded').settle();
  after(env, 50).setPod('worker-1', 'Succeeded').settle();

  const { wallSeconds, acceleratorSeconds, phase } = spent(after(env, 9999));
  const { creationTimestamp } = env.job.metadata;
  expect(wallSeconds).toBe(
    (Date.parse(env.job.status.completionTime) - Date.parse(creationTimestamp)) / 1000,
  );
  expect([seconds(env), phase]).toEqual([
    { queued: 400, starting: 30, running: 4250, recovering: 40 },
    undefined,
  ]);
  // For its last 50 s, only one of its two replicas held accelerators.
  expect(nonZero(acceleratorSeconds)).toEqual({
    queued: 3200,
    starting: 240,
    running: 33_800,
    recovering: 320,
  });
  expect(counted(env, 'muster_training_job_seconds_total')).toEqual(seconds(env));
  expect(counted(env, 'muster_training_accelerator_seconds_total')).toEqual(nonZero(acceleratorSeconds));
});

test('the present phase grows with no write', () => {
  const env = after(new TestEnv(jax, workers()).settle(), 7).runAll();
  expect([after(env, 86_400).reconcile(), seconds(env)]).toEqual([0, { starting: 7, running: 86_400 }]);
});

test('a clock that goes back takes nothing away, and nothing is counted twice', () => {
  const env = after(new TestEnv(jax, workers()).settle(), 60).runAll();
  suspend(after(env, -30), true);
  expect([seconds(env), seconds(after(env, 100))]).toEqual([{ starting: 60 }, { starting: 60, queued: 70 }]);
});

test('a crash loop is recovering while the container waits, although its pod is Running', () => {
  const env = after(new TestEnv(jax, workers(2, 'OnFailure')).settle().runAll(), 100);
  const lastState = { terminated: { exitCode: 1, finishedAt: timestamp(env.now - 20_000) } };
  setState(env, 'worker-0', 'Running', { waiting: { reason: 'CrashLoopBackOff' } }, { lastState }).settle();
  after(env, 300);
  const running = { running: { startedAt: timestamp(env.now) } };
  setState(env, 'worker-0', 'Running', running, { lastState, restartCount: 1 }).settle();
  expect(seconds(after(env, 1))).toEqual({ running: 101, recovering: 300 });
});

test('a job is queued while none of its pods can be scheduled, and starting once one holds a node', () => {
  const env = after(new TestEnv(jax, workers()).settle(), 2);
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
  for (const name of ['worker-0', 'worker-1'])
    env.setPod(name, 'Pending', { conditions, containerStatuses: [] });
  after(env.settle(), 600).edit('pods', 'j-worker-0', { spec: { nodeName: 'a' } });
  expect(seconds(after(env.settle(), 40))).toEqual({ queued: 602, starting: 40 });
});

test('an elastic job runs from its minimum of replicas, weighted by those that run', () => {
  const env = new TestEnv(pytorch, workers(3), {
    elasticPolicy: { minReplicas: 2, maxReplicas: 3 },
  }).settle();
  after(env, 10).setPod('worker-0', 'Running').settle();
  after(env, 10).setPod('worker-1', 'Running').settle();
  after(env, 100).runAll();
  after(env, 100).terminate('worker-2').settle();
  expect(nonZero(spent(after(env, 100)).acceleratorSeconds)).toEqual({
    starting: 240,
    running: 800 + 1200 + 800,
  });
});

test('a TFJob with dynamic workers does not run on its parameter server alone', () => {
  const env = new TestEnv(tensorflow, { PS: 1, ...workers() }, { enableDynamicWorker: true }).settle();
  after(env.setPod('ps-0', 'Running').settle(), 500).setPod('worker-1', 'Running').settle();
  expect(seconds(after(env, 10))).toEqual({ starting: 500, running: 10 });
});

describe('what happened while no operator ran is timed by the pods', () => {
  const names = ['worker-0', 'worker-1'];
  const at = (env, offset) => timestamp(env.now + offset * 1000);

  test('a start', () => {
    const env = new TestEnv(jax, workers()).settle();
    for (const name of names) setState(env, name, 'Running', { running: { startedAt: at(env, 15) } });
    expect(seconds(after(env, 3600).restartOperator().settle())).toEqual({ starting: 15, running: 3585 });
  });

  test('a whole run', () => {
    const env = new TestEnv(jax, workers()).settle();
    const terminated = { exitCode: 0, startedAt: at(env, 15), finishedAt: at(env, 3000) };
    for (const name of names) setState(env, name, 'Succeeded', { terminated });
    expect(seconds(after(env, 3600).restartOperator().settle())).toEqual({ starting: 15, running: 3585 });
  });

  test('a start and then a failure', () => {
    const env = new TestEnv(jax, workers()).settle();
    const terminated = { exitCode: 137, startedAt: at(env, 15), finishedAt: at(env, 1000) };
    setState(env, 'worker-0', 'Failed', { terminated });
    setState(env, 'worker-1', 'Running', { running: { startedAt: at(env, 10) } });
    after(after(env, 3600).restartOperator().settle(), 20).runAll();
    expect(seconds(env)).toEqual({ starting: 15, running: 985, recovering: 2620 });
  });

  test('but their start does not end a later wait', () => {
    const env = new TestEnv(jax, workers()).settle();
    for (const name of names) setState(env, name, 'Running', { running: { startedAt: at(env, 0) } });
    after(env, 100).restartOperator().settle().replicaSpecs.Worker.replicas = 3;
    after(env.settle(), 7200).replicaSpecs.Worker.replicas = 2;
    expect(seconds(env.settle())).toEqual({ running: 100, starting: 7200 });
  });

  test("but a node's wrong clock changes nothing that the operator saw", () => {
    const env = after(new TestEnv(jax, workers()).settle(), 30);
    for (const name of names) setState(env, name, 'Running', { running: { startedAt: at(env, -7200) } });
    fail(after(env.settle(), 1000), 'worker-0', { code: 137, ago: 7200 }).settle();
    expect(seconds(after(env, 5))).toEqual({ starting: 30, running: 1000, recovering: 5 });
  });
});

test('the past of a job that another operator started is unknown, up to the start of its containers', () => {
  const env = after(new TestEnv(jax, workers()).settle(), 500);
  for (const name of ['worker-0', 'worker-1'])
    setState(env, name, 'Running', { running: { startedAt: timestamp(env.now) } });
  delete env.job.metadata.annotations;
  expect(seconds(after(env, 100))).toEqual({ unknown: 600 });
  expect(seconds(env.restartOperator().settle())).toEqual({ unknown: 500, running: 100 });
});

test('the time between a backup and its restore is unknown', () => {
  const { metadata } = after(new TestEnv(jax, workers()).settle(), 30).runAll().job;
  const env = after(new TestEnv(jax, workers()), 1000);
  env.job.metadata = { ...env.job.metadata, uid: 'restored', annotations: metadata.annotations };
  annotate(env, { restored: 'true' }).settle();
  expect(seconds(after(env, 5))).toEqual({ starting: 35, unknown: 970 });
});

describe('a stall', () => {
  const logOf = (isActive) => ({
    0: ({ sinceSeconds, timestamps }) =>
      sinceSeconds === undefined || isActive ? [Buffer.from(`${timestamps ? timestamp(0) : ''} step\n`)] : [],
  });
  async function silentAfterAnHour(annotations) {
    const env = new LogsEnv({ annotations: { 'stall-timeout': '10m', ...annotations } });
    env.logOf = logOf(true);
    await env.runAll();
    // The log shows its last line for a further ten minutes.
    await env.after(3600 + 600);
    env.logOf = logOf(false);
    return env;
  }
  const minutes = (env) =>
    Object.entries(seconds(env, env.clock.now())).flatMap(([phase, each]) =>
      each >= 30 ? [[phase, Math.round(each / 60)]] : [],
    );

  test('that fails the job counts from the last line of the log', async () => {
    const env = await silentAfterAnHour({});
    await env.after(3600);
    expect([env.state.type, minutes(env)]).toEqual([
      'Failed',
      [
        ['running', 61],
        ['stalled', 10],
      ],
    ]);
  });

  test('that is only reported lasts until the log goes on, and is counted among the stuck jobs', async () => {
    const env = await silentAfterAnHour({ 'stall-action': 'report' });
    await env.after(1200);
    expect(await env.metric('muster_training_stuck_jobs', 'reason')).toEqual({ Stalled: 1 });
    env.logOf = logOf(true);
    await env.after(660);
    expect(minutes(env)).toEqual([
      ['running', 71],
      ['stalled', 30],
    ]);
    expect(await env.metric('muster_training_stuck_jobs', 'reason')).toEqual({});
  });
});

test('a reported stall goes on through a restart of the operator', () => {
  const env = annotate(new TestEnv(jax, workers()), {
    'stall-timeout': '10m',
    'stall-action': 'report',
  }).settle();
  for (const name of ['worker-0', 'worker-1']) {
    env.edit('pods', `j-${name}`, { spec: { nodeName: 'a' } });
    setState(env, name, 'Running', { running: { startedAt: timestamp(env.now) } });
  }
  const findSilent = () => {
    env.settle().sandbox.setPollResult('logs', { kind: 'silent' });
    return [env.settle().record.time.phase, env.state.message];
  };
  after(env.settle(), 700);
  const stalled = findSilent();
  expect(stalled).toEqual(['stalled', expect.stringContaining('It seems to be stalled')]);
  expect(after(env, 60).restartOperator().settle().record.time.phase).toBe('stalled');
  expect(findSilent()).toEqual(stalled);
});

describe('the gauges', () => {
  test('count a job that fails every half hour as stuck, until it has run for an hour', async () => {
    const env = await new RuntimeEnv(jax, manifest(jax, workers())).runAll();
    const stuck = [];
    for (let failure = 0; failure < 3; failure += 1) {
      env.setPod('j-worker-0', 'Failed', { code: 137 });
      await env.after(10);
      await (await env.runAll()).after(1800);
      stuck.push(await env.metric('muster_training_stuck_jobs', 'reason'));
    }
    await env.after(1900);
    stuck.push(await env.metric('muster_training_stuck_jobs', 'reason'));
    expect(stuck).toEqual([{}, {}, { KeepsFailing: 1 }, {}]);
  });

  test('are joined by counters at 0 as soon as a job is seen, so that their first increase is not missed', async () => {
    const env = new RuntimeEnv(jax, manifest(jax, workers(), { runPolicy: { suspend: true } }));
    await env.after(1);
    expect(await env.metrics.registry.metrics()).toContain(
      'muster_training_accelerator_seconds_total{job_namespace="n",framework="jax",phase="stalled"} 0',
    );
  });

  test('follow the present phase, and a job that does not start is stuck after 15 minutes', async () => {
    const env = new RuntimeEnv(jax, manifest(jax, workers()));
    const read = async () => [
      await env.metric('muster_training_jobs', 'phase'),
      await env.metric('muster_training_accelerators', 'phase'),
      await env.metric('muster_training_stuck_jobs', 'reason'),
    ];
    await env.after(14 * 60);
    expect(await read()).toEqual([{ starting: 1 }, { starting: 8 }, {}]);
    await env.after(2 * 60);
    expect(await read()).toEqual([{ starting: 1 }, { starting: 8 }, { NotStarting: 1 }]);
    await env.runAll();
    expect(await read()).toEqual([{ running: 1 }, { running: 8 }, {}]);
    env.editJob({ spec: { runPolicy: { suspend: true } } });
    await env.after(3600);
    expect(await read()).toEqual([{ queued: 1 }, { queued: 8 }, {}]);
  });

  test('have no more series for more jobs, and the time of a deleted job is counted', async () => {
    const job = manifest(jax, workers());
    const env = new RuntimeEnv(jax, job);
    const series = async () =>
      (await env.metrics.registry.metrics()).match(/^muster_training_(job|acc)/gm).length;
    await env.after(10);
    const withOne = await series();
    for (let index = 0; index < 20; index += 1)
      env.cluster.put(env.jobs, { ...job, metadata: { namespace: 'n', name: `more-${index}` } });
    await env.after(90);
    expect([await series(), await env.metric('muster_training_jobs', 'phase')]).toEqual([
      withOne,
      { starting: 21 },
    ]);

    env.cluster.delete(env.jobs, env.job.metadata);
    await env.after(1);
    expect(await env.metric('muster_training_accelerator_seconds_total', 'phase')).toEqual({ starting: 800 });
  });
});
