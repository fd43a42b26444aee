import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { jax } from '../frameworks/all.ts';
import { running } from '../world.fixture.ts';

const retrying = (replicas = 2, runPolicy = {}) =>
  running(jax, { Worker: { replicas, restartPolicy: 'ExitCode' } }, { runPolicy });
const fail = (world, index = 0) => world.set(`worker-${index}`, 'Failed', { code: 137 });

test('a healthy job has no record', () => {
  expect(retrying().job.metadata.annotations).toBeUndefined();
});

test('a failure is recorded by the same plan that deletes its pod, which writes the record first', () => {
  const { patch, actions } = fail(retrying()).plan();
  expect(JSON.parse(patch.value.metadata.annotations['muster/record'])).toEqual({
    version: 1,
    uid: 'job-uid',
    revision: 1,
    replacements: 1,
    replacing: { Worker: '0' },
    newestGoing: '2030-01-01T00:00:00Z',
    incidents: 1,
    history: [
      {
        attempt: 1,
        at: '2030-01-01T00:00:00Z',
        action: 'Restart',
        scope: 'pod',
        reason: 'Error',
        summary: 'pod j-worker-0 failed with exit code 137',
        first: { pod: 'j-worker-0', type: 'Worker', index: 0, container: 'jax', exitCode: 137 },
      },
    ],
  });
  expect(actions).toMatchObject([{ verb: 'delete', target: { name: 'j-worker-0', uid: 'uid-1' } }]);
});

test.each([
  ['erased', () => undefined],
  ['set back', (earlier) => earlier],
  ['garbled', () => '{"version":'],
])('a record that is %s is restored from memory, with a warning', (_, replacement) => {
  const world = fail(retrying()).settle();
  const earlier = world.job.metadata.annotations['muster/record'];
  fail(world).settle().job.metadata.annotations['muster/record'] = replacement(earlier);
  expect([world.settle().record.replacements, world.events('RecordRestored').length]).toEqual([2, 1]);
});

test('a record copied from another job is not believed', () => {
  const world = retrying(2, { backoffLimit: 1 });
  world.job.metadata.annotations = {
    'muster/record': '{"version":1,"uid":"other","revision":9,"replacements":9,"removing":{"Worker":"1"}}',
  };
  expect(world.pass()).toBe(0);
  expect(fail(world).settle().record).toMatchObject({ uid: 'job-uid', replacements: 1 });
});

test('a damaged record is reported, and the job goes on', () => {
  const world = retrying();
  world.job.metadata.annotations = {
    'muster/record': '{"version":1,"uid":"job-uid","revision":1,"succeeded":{"Worker":"0-2000000000"}}',
  };
  expect([world.settle().conditions, world.events('RecordDamaged').length]).toEqual(['Created Running', 1]);
});

test('an old mark does not reach a pod that another operator made since', () => {
  const world = fail(retrying());
  world.pass();
  world.now += 5000;
  world
    .clone('pods', 'j-worker-1', {
      name: 'j-worker-0',
      labels: { 'training.kubeflow.org/replica-index': '0' },
    })
    .restartOperator();
  const { uid } = world.pod('worker-0').metadata;
  expect([world.settle().pod('worker-0').metadata.uid, world.record.replacing]).toEqual([uid, undefined]);
});

test.each(['Pending', 'Running', 'Succeeded'])(
  'a mark does not reach a %s successor that was made in the same second as the failed pod',
  (phase) => {
    const world = fail(retrying());
    const failed = world.pod('worker-0').metadata;
    world.pass();
    world.clone('pods', 'j-worker-1', { name: failed.name, labels: failed.labels });
    const { uid, creationTimestamp } = world.set('worker-0', phase).pod('worker-0').metadata;
    expect([creationTimestamp, world.record.replacing]).toEqual([failed.creationTimestamp, { Worker: '0' }]);

    world.restartOperator().settle();
    expect(world.pod('worker-0').metadata.uid).toBe(uid);
    expect([world.record.replacing, world.record.replacements]).toEqual([undefined, 1]);
  },
);

test('every failure counts once and no success is run again, wherever the operator crashes', () => {
  const step = fc.record({
    change: fc.constantFrom('fail', 'succeed', 'reap', 'none'),
    index: fc.integer({ min: 1, max: 3 }),
    crashAfter: fc.option(fc.nat(3), { nil: undefined }),
  });
  const history = fc.property(fc.array(step, { maxLength: 25 }), (steps) => {
    const world = retrying(4);
    const succeeded = new Map();
    let failures = 0;
    world.lingering = true;
    for (const { change, index, crashAfter } of steps) {
      const name = `worker-${index}`;
      const pod = world.pod(name);
      const isLive = pod && !['Failed', 'Succeeded'].includes(pod.status?.phase);
      if (change === 'reap') world.reap();
      if (change === 'fail' && isLive) {
        fail(world, index);
        failures += 1;
      }
      if (change === 'succeed' && isLive)
        succeeded.set(name, world.set(name, 'Succeeded', { code: 0 }).pod(name).metadata.uid);
      world.pass(crashAfter);
      if (crashAfter !== undefined) world.restartOperator();
    }
    world.settle().reap().settle();
    expect([
      world.record.replacements ?? 0,
      world.counted('jobs_restarted'),
      world.counted('created_pods'),
    ]).toEqual([failures, failures, 4 + failures]);
    for (const [name, uid] of succeeded) expect(world.pod(name).metadata.uid).toBe(uid);
    expect(world.conditions).toBe('Created Running');
  });
  fc.assert(history, { seed: 7, numRuns: 150 });
});
