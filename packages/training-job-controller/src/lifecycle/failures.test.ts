import { describe, expect, test } from '@jest/globals';
import { jax, mxnet, pytorch, tensorflow, xgboost } from '../frameworks/all.ts';
import { running, START, started } from '../world.fixture.ts';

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
    const world = workers(policy, {}, 1);
    const { uid } = world.pod('worker-0').metadata;
    world.set('worker-0', 'Failed', { code }).settle();
    expect(world.state).toMatchObject({
      type: state,
      reason: `JAXJob${state}`,
      message: expect.stringContaining('j-worker-0'),
    });
    expect(world.pod('worker-0').metadata.uid === uid).toBe(state === 'Failed');
    expect(world.job.status.completionTime).toBe(state === 'Failed' ? '2030-01-01T00:00:00Z' : undefined);
  });

  test('is replaced only once it is gone, and the job is Restarting until then', () => {
    const world = workers('OnFailure');
    world.lingering = true;
    expect(world.set('worker-1', 'Failed').settle().conditions).toBe('Created Restarting');
    expect(world.pod('worker-1').status.phase).toBe('Failed');
    expect(world.reap().settle().conditions).toBe('Created Running');
    expect([world.pod('worker-1').status, world.counts('Worker')]).toEqual([undefined, { active: 1 }]);
    expect([
      world.counted('jobs_restarted'),
      world.counted('failed_pods'),
      world.events('JAXJobRestarting').length,
    ]).toEqual([1, 1, 1]);
  });

  test('is judged by its init container when that is what failed', () => {
    const pod = {
      initContainers: [
        { name: 'mesh', image: 'x', restartPolicy: 'Always' },
        { name: 'fetch', image: 'x' },
      ],
    };
    const world = started(jax, { Worker: { restartPolicy: 'ExitCode', pod } });
    world
      .set('worker-0', 'Failed', { initContainerStatuses: [ended('mesh', 143), ended('fetch', 1)] })
      .settle();
    expect(world.state).toMatchObject({
      type: 'Failed',
      message: expect.stringContaining('exit code 1 in init container fetch'),
    });
    expect(world.events('JAXJobFailed').map(({ type }) => type)).toEqual(['Warning', 'Normal']);
  });

  test.each([
    [xgboost, 'Master'],
    [mxnet, 'Worker'],
  ])('that was evicted restarts under OnFailure without failing the job (%#)', (framework, type) => {
    const world = running(framework, { [type]: { restartPolicy: 'OnFailure' } });
    world.set(`${type.toLowerCase()}-0`, 'Failed', { reason: 'Evicted', message: 'low on memory' }).settle();
    expect(world.conditions).toBe('Created Restarting');
    expect(world.state.message).toContain('Evicted: low on memory');
  });

  test('under Never ends a job that was restarting for another', () => {
    const world = running(tensorflow, { Worker: { restartPolicy: 'OnFailure' }, PS: 1 });
    world.set('worker-0', 'Failed').settle();
    expect(world.set('ps-0', 'Failed', { code: 1 }).settle().conditions).toBe(
      'Created Restarting:False Failed',
    );
  });

  test.each([
    [tensorflow, 'Chief'],
    [pytorch, 'Master'],
  ])('does not spoil a success seen in the same pass (%#)', (framework, lead) => {
    const world = running(framework, { [lead]: 1, Worker: { restartPolicy: 'Never' } });
    world
      .set('worker-0', 'Failed', { code: 1 })
      .set(`${lead.toLowerCase()}-0`, 'Succeeded', { code: 0 })
      .settle();
    expect([world.conditions, world.counts('Worker')]).toEqual([
      'Created Running:False Succeeded',
      { failed: 1 },
    ]);
  });

  test('stays and is counted once when workers are dynamic', () => {
    const world = running(tensorflow, { Worker: 3 }, { enableDynamicWorker: true })
      .set('worker-2', 'Failed', { code: 1 })
      .settle();
    world.restartOperator().set('worker-1', 'Pending').settle();
    expect([world.conditions, world.counts('Worker'), world.counted('failed_pods')]).toEqual([
      'Created Running',
      { active: 1, failed: 1 },
      1,
    ]);
  });
});

describe('the backoff limit', () => {
  test('is still named after a crash between the record and the status', () => {
    const world = workers('ExitCode', { backoffLimit: 0 }, 1).set('worker-0', 'Failed', { code: 137 });
    world.pass(1);
    expect(world.state.type).toBe('Running');
    expect(world.restartOperator().settle().state.message).toMatch(/backoff limit of 0: .*137/);
  });

  test('of 2 allows three attempts, across operator restarts', () => {
    const world = workers('ExitCode', { backoffLimit: 2 }, 1);
    const states = [1, 2, 3].map(
      () => world.set('worker-0', 'Failed', { code: 137 }).restartOperator().settle().state.type,
    );
    expect(states).toEqual(['Restarting', 'Restarting', 'Failed']);
    expect([world.counted('created_pods'), world.pod('worker-0').status.phase]).toEqual([3, 'Failed']);
    expect(world.state.message).toContain('backoff limit of 2');
  });

  test.each([
    [3, 'Running'],
    [2, 'Failed'],
    [0, 'Failed'],
  ])('of %i leaves a job with two container restarts %s', (backoffLimit, state) => {
    const world = workers('OnFailure', { backoffLimit });
    expect(world.state.type).toBe('Running');
    world
      .set('worker-0', 'Running', { restarts: 1 })
      .set('worker-1', 'Running', { initContainerStatuses: [{ name: 'i', restartCount: 1 }] });
    expect(world.settle().state.type).toBe(state);
  });

  test('is shared between container restarts and replacements', () => {
    const world = workers('OnFailure', { backoffLimit: 2 }).set('worker-0', 'Running', { restarts: 1 });
    expect(world.set('worker-1', 'Failed').settle().state.type).toBe('Running');
    expect(world.set('worker-1', 'Failed').settle().state.type).toBe('Failed');
  });

  test('charges each of the pods that fail together', () => {
    const world = workers('OnFailure', { backoffLimit: 1 })
      .set('worker-0', 'Failed')
      .set('worker-1', 'Failed');
    expect(world.settle().state.type).toBe('Failed');
  });

  test('of 0 fails at the first failed pod', () => {
    expect(workers('OnFailure', { backoffLimit: 0 }).set('worker-0', 'Failed').settle().state.type).toBe(
      'Failed',
    );
  });
});

describe('a running pod that someone else deletes', () => {
  test.each([
    ['while it is terminating', (world) => world.terminate('worker-0')],
    [
      'when it exits 0 on SIGTERM',
      (world) => world.terminate('worker-0').set('worker-0', 'Succeeded', { code: 0 }),
    ],
    [
      'when it exits 1 on SIGTERM',
      (world) => world.terminate('worker-0').set('worker-0', 'Failed', { code: 1 }),
    ],
    [
      'when it is gone before any pass',
      (world) => world.terminate('worker-0').set('worker-0', 'Succeeded', { code: 0 }).reap(),
    ],
    [
      'when the operator was down',
      (world) => world.terminate('worker-0').set('worker-0', 'Succeeded', { code: 0 }).restartOperator(),
    ],
  ])('is a failure that costs no retry %s', (_, disrupt) => {
    const retried = disrupt(workers('ExitCode', { backoffLimit: 0 }, 1)).settle();
    expect(retried.conditions).toBe('Created Restarting');
    expect(retried.reap().settle().runAll().conditions).toBe('Created Running');
    expect([retried.record.replacements, retried.counted('jobs_restarted')]).toEqual([undefined, 1]);

    const failed = disrupt(workers('Never', {}, 1)).settle();
    expect(failed.state).toMatchObject({
      type: 'Failed',
      message: expect.stringContaining('deleted while it ran'),
    });
  });

  test('is simply made again if it had not started', () => {
    const world = started(jax, { Worker: 1 }).terminate('worker-0').set('worker-0', 'Failed').settle();
    expect([world.reap().settle().conditions, world.names()]).toEqual(['Created', ['j-worker-0']]);
  });
});

describe('a replica that has succeeded', () => {
  test('is not run again when its pod is deleted, even by a restarted operator', () => {
    const world = workers('Never').set('worker-1', 'Succeeded', { code: 0 }).settle();
    world.terminate('worker-1').reap().restartOperator().settle();
    expect([world.names(), world.counts('Worker')]).toEqual([['j-worker-0'], { active: 1, succeeded: 1 }]);
    expect(world.set('worker-0', 'Succeeded', { code: 0 }).settle().state.type).toBe('Succeeded');
    expect(world.events('ExitedWithCode')).toHaveLength(2);
  });

  test('counts although its pod went before any pass saw it', () => {
    const world = workers('Never')
      .set('worker-1', 'Succeeded', { code: 0 })
      .terminate('worker-1')
      .reap()
      .settle();
    expect([world.names(), world.counts('Worker')]).toEqual([['j-worker-0'], { active: 1, succeeded: 1 }]);
  });
});

describe('the deadline', () => {
  test('wakes a quiet job, counts pending time, and follows an edit', () => {
    const world = started(jax, { Worker: 1 }, { runPolicy: { activeDeadlineSeconds: 30 } });
    expect(world.restartOperator().plan().wakeAt).toBe(START + 30_000);
    world.job.spec.runPolicy.activeDeadlineSeconds = 10;
    world.now = START + 9_999;
    expect([world.plan().wakeAt, world.settle().state.type]).toEqual([START + 10_000, 'Created']);
    world.now += 1;
    expect(world.settle().state).toMatchObject({
      reason: 'JAXJobFailed',
      message: expect.stringContaining('deadline of 10 s'),
    });
  });

  test('is set by the very first pass', () => {
    const world = started(jax, { Worker: 1 }, { runPolicy: { activeDeadlineSeconds: 30 } });
    delete world.job.status;
    expect(world.plan().wakeAt).toBe(START + 30_000);
  });
});

test('a scale-down does not make a pod that was never counted look vanished', () => {
  const world = started(jax, { Worker: 3 });
  world.job.metadata.annotations = { 'muster/restart-scope': 'job' };
  world.set('worker-0', 'Running').set('worker-2', 'Running').settle();
  world.drop('pods', 'j-worker-1').restartOperator();
  world.replicaSpecs.Worker.replicas = 2;
  expect([world.settle().record.incidents, world.names()]).toEqual([undefined, ['j-worker-0', 'j-worker-1']]);
});
