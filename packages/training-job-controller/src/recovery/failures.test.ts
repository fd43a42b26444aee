import { describe, expect, test } from '@jest/globals';
import { jax, mxnet, pytorch, tensorflow, xgboost } from '../frameworks/all.ts';
import { running, START, started } from '../test-env.fixture.ts';

const workers = (restartPolicy, runPolicy = {}, replicas = 2) =>
  running(jax, { Worker: { replicas, restartPolicy } }, { runPolicy });
const ended = (name, exitCode) => ({ name, restartCount: 0, state: { terminated: { exitCode } } });

describe('a failed pod', () => {
  test.each([
    ['Never', 137, 'Failed'],
    ['OnFailure', 1, 'Restarting'],
    ['Always', 1, 'Restarting'],
    ['ExitCode', 127, 'Failed'],
    ['ExitCode', 128, 'Restarting'],
    ['ExitCode', undefined, 'Restarting'],
  ])('under %s with code %s makes the job %s', (policy, code, state) => {
    const env = workers(policy, {}, 1);
    const { uid } = env.pod('worker-0').metadata;
    env.setPod('worker-0', 'Failed', { code }).settle();
    expect(env.state).toMatchObject({
      type: state,
      reason: `JAXJob${state}`,
      message: expect.stringContaining('j-worker-0'),
    });
    expect(env.pod('worker-0').metadata.uid === uid).toBe(state === 'Failed');
    expect(env.job.status.completionTime).toBe(state === 'Failed' ? '2030-01-01T00:00:00Z' : undefined);
  });

  test('is replaced only once it is gone, and the job is Restarting until then', () => {
    const env = workers('OnFailure');
    env.holdsDeletedPods = true;
    expect(env.setPod('worker-1', 'Failed').settle().conditions).toBe('Created Restarting');
    expect(env.pod('worker-1').status.phase).toBe('Failed');
    expect(env.finishDeletions().settle().conditions).toBe('Created Running');
    expect([env.pod('worker-1').status, env.counts('Worker')]).toEqual([{ phase: 'Pending' }, { active: 1 }]);
    expect([
      env.counted('jobs_restarted'),
      env.counted('failed_pods'),
      env.events('JAXJobRestarting').length,
    ]).toEqual([1, 1, 1]);
  });

  test('is judged by its init container when that is what failed', () => {
    const pod = {
      initContainers: [
        { name: 'mesh', image: 'x', restartPolicy: 'Always' },
        { name: 'fetch', image: 'x' },
      ],
    };
    const env = started(jax, { Worker: { restartPolicy: 'ExitCode', pod } });
    env
      .setPod('worker-0', 'Failed', { initContainerStatuses: [ended('mesh', 143), ended('fetch', 1)] })
      .settle();
    expect(env.state).toMatchObject({
      type: 'Failed',
      message: expect.stringContaining('exit code 1 in init container fetch'),
    });
    expect(env.events('JAXJobFailed').map(({ type }) => type)).toEqual(['Warning', 'Normal']);
  });

  test.each([
    [xgboost, 'Master'],
    [mxnet, 'Worker'],
  ])('that was evicted restarts under OnFailure without failing the job (%#)', (framework, type) => {
    const env = running(framework, { [type]: { restartPolicy: 'OnFailure' } });
    env.setPod(`${type.toLowerCase()}-0`, 'Failed', { reason: 'Evicted', message: 'low on memory' }).settle();
    expect(env.conditions).toBe('Created Restarting');
    expect(env.state.message).toContain('Evicted: low on memory');
  });

  test('under Never ends a job that was restarting for another', () => {
    const env = running(tensorflow, { Worker: { restartPolicy: 'OnFailure' }, PS: 1 });
    env.setPod('worker-0', 'Failed').settle();
    expect(env.setPod('ps-0', 'Failed', { code: 1 }).settle().conditions).toBe(
      'Created Restarting:False Failed',
    );
  });

  test.each([
    [tensorflow, 'Chief'],
    [pytorch, 'Master'],
  ])('does not undo a success seen in the same reconcile (%#)', (framework, lead) => {
    const env = running(framework, { [lead]: 1, Worker: { restartPolicy: 'Never' } });
    env
      .setPod('worker-0', 'Failed', { code: 1 })
      .setPod(`${lead.toLowerCase()}-0`, 'Succeeded', { code: 0 })
      .settle();
    expect([env.conditions, env.counts('Worker')]).toEqual([
      'Created Running:False Succeeded',
      { failed: 1 },
    ]);
  });

  test('stays and is counted once when workers are dynamic', () => {
    const env = running(tensorflow, { Worker: 3 }, { enableDynamicWorker: true })
      .setPod('worker-2', 'Failed', { code: 1 })
      .settle();
    env.restartOperator().setPod('worker-1', 'Pending').settle();
    expect([env.conditions, env.counts('Worker'), env.counted('failed_pods')]).toEqual([
      'Created Running',
      { active: 1, failed: 1 },
      1,
    ]);
  });
});

describe('the backoff limit', () => {
  test('is still named after a crash between the record and the status', () => {
    const env = workers('ExitCode', { backoffLimit: 0 }, 1).setPod('worker-0', 'Failed', { code: 137 });
    env.reconcile(1);
    expect(env.state.type).toBe('Running');
    expect(env.restartOperator().settle().state.message).toMatch(/backoff limit of 0: .*137/);
  });

  test('of 2 allows three attempts, across operator restarts', () => {
    const env = workers('ExitCode', { backoffLimit: 2 }, 1);
    const states = [1, 2, 3].map(
      () => env.setPod('worker-0', 'Failed', { code: 137 }).restartOperator().settle().state.type,
    );
    expect(states).toEqual(['Restarting', 'Restarting', 'Failed']);
    expect([env.counted('created_pods'), env.pod('worker-0').status.phase]).toEqual([3, 'Failed']);
    expect(env.state.message).toContain('backoff limit of 2');
  });

  test.each([
    [3, 'Running'],
    [2, 'Failed'],
    [0, 'Failed'],
  ])('of %i leaves a job with two container restarts %s', (backoffLimit, state) => {
    const env = workers('OnFailure', { backoffLimit });
    expect(env.state.type).toBe('Running');
    env
      .setPod('worker-0', 'Running', { restarts: 1 })
      .setPod('worker-1', 'Running', { initContainerStatuses: [{ name: 'i', restartCount: 1 }] });
    expect(env.settle().state.type).toBe(state);
  });

  test('is shared between container restarts and replacements', () => {
    const env = workers('OnFailure', { backoffLimit: 2 }).setPod('worker-0', 'Running', { restarts: 1 });
    expect(env.setPod('worker-1', 'Failed').settle().state.type).toBe('Running');
    expect(env.setPod('worker-1', 'Failed').settle().state.type).toBe('Failed');
  });

  test('is used up by each of the pods that fail together', () => {
    const env = workers('OnFailure', { backoffLimit: 1 })
      .setPod('worker-0', 'Failed')
      .setPod('worker-1', 'Failed');
    expect(env.settle().state.type).toBe('Failed');
  });

  test('of 0 fails at the first failed pod', () => {
    expect(workers('OnFailure', { backoffLimit: 0 }).setPod('worker-0', 'Failed').settle().state.type).toBe(
      'Failed',
    );
  });
});

describe('a running pod that someone else deletes', () => {
  test.each([
    ['while it is terminating', (env) => env.terminate('worker-0')],
    [
      'when it exits 0 on SIGTERM',
      (env) => env.terminate('worker-0').setPod('worker-0', 'Succeeded', { code: 0 }),
    ],
    [
      'when it exits 1 on SIGTERM',
      (env) => env.terminate('worker-0').setPod('worker-0', 'Failed', { code: 1 }),
    ],
    [
      'when it is gone before any reconcile',
      (env) => env.terminate('worker-0').setPod('worker-0', 'Succeeded', { code: 0 }).finishDeletions(),
    ],
    [
      'when the operator was down',
      (env) => env.terminate('worker-0').setPod('worker-0', 'Succeeded', { code: 0 }).restartOperator(),
    ],
  ])('is a failure that costs no retry %s', (_, disrupt) => {
    const retried = disrupt(workers('ExitCode', { backoffLimit: 0 }, 1)).settle();
    expect(retried.conditions).toBe('Created Restarting');
    expect(retried.finishDeletions().settle().runAll().conditions).toBe('Created Running');
    expect([retried.record.replacements, retried.counted('jobs_restarted')]).toEqual([undefined, 1]);

    const failed = disrupt(workers('Never', {}, 1)).settle();
    expect(failed.state).toMatchObject({
      type: 'Failed',
      message: expect.stringContaining('deleted while it ran'),
    });
  });

  test('is simply made again if it had not started', () => {
    const env = started(jax, { Worker: 1 }).terminate('worker-0').setPod('worker-0', 'Failed').settle();
    expect([env.finishDeletions().settle().conditions, env.names()]).toEqual(['Created', ['j-worker-0']]);
  });
});

describe('a replica that has succeeded', () => {
  test('is not run again when its pod is deleted, even by a restarted operator', () => {
    const env = workers('Never').setPod('worker-1', 'Succeeded', { code: 0 }).settle();
    env.terminate('worker-1').finishDeletions().restartOperator().settle();
    expect([env.names(), env.counts('Worker')]).toEqual([['j-worker-0'], { active: 1, succeeded: 1 }]);
    expect(env.setPod('worker-0', 'Succeeded', { code: 0 }).settle().state.type).toBe('Succeeded');
    expect(env.events('ExitedWithCode')).toHaveLength(2);
  });

  test('counts although its pod went before any reconcile saw it', () => {
    const env = workers('Never')
      .setPod('worker-1', 'Succeeded', { code: 0 })
      .terminate('worker-1')
      .finishDeletions()
      .settle();
    expect([env.names(), env.counts('Worker')]).toEqual([['j-worker-0'], { active: 1, succeeded: 1 }]);
  });
});

describe('the deadline', () => {
  test('wakes a quiet job, counts pending time, and follows an edit', () => {
    const env = started(jax, { Worker: 1 }, { runPolicy: { activeDeadlineSeconds: 30 } });
    expect(env.restartOperator().plan().requeueAt).toBe(START + 30_000);
    env.job.spec.runPolicy.activeDeadlineSeconds = 10;
    env.now = START + 9_999;
    expect([env.plan().requeueAt, env.settle().state.type]).toEqual([START + 10_000, 'Created']);
    env.now += 1;
    expect(env.settle().state).toMatchObject({
      reason: 'JAXJobFailed',
      message: expect.stringContaining('deadline of 10 s'),
    });
  });

  test('is set by the very first reconcile', () => {
    const env = started(jax, { Worker: 1 }, { runPolicy: { activeDeadlineSeconds: 30 } });
    delete env.job.status;
    expect(env.plan().requeueAt).toBe(START + 30_000);
  });
});

test('a scale-down does not make a pod that never ran look like a deleted running one', () => {
  const env = started(jax, { Worker: 3 });
  env.job.metadata.annotations = { 'muster/restart-scope': 'job' };
  env.setPod('worker-0', 'Running').setPod('worker-2', 'Running').settle();
  env.remove('pods', 'j-worker-1').restartOperator();
  env.replicaSpecs.Worker.replicas = 2;
  expect([env.settle().record.incidents, env.names()]).toEqual([undefined, ['j-worker-0', 'j-worker-1']]);
});
