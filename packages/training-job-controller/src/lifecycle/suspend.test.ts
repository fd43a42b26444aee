import { expect, test } from '@jest/globals';
import { jax, pytorch } from '../frameworks/all.ts';
import { running, START, started } from '../world.fixture.ts';

const suspended = (world, suspend) => {
  world.job.spec.runPolicy = { ...world.job.spec.runPolicy, suspend };
  return world.settle();
};

test('a job created suspended gets no children and no start time', () => {
  const world = started(jax, { Worker: 2 }, { runPolicy: { suspend: true, activeDeadlineSeconds: 1 } });
  expect([world.conditions, world.job.status.startTime, world.plan().wakeAt]).toEqual([
    'Created Suspended',
    undefined,
    undefined,
  ]);
  expect([...world.names(), ...world.names('services')]).toEqual([]);
});

test('suspending removes every pod and Service, even one whose pod is gone, and counts no failure', () => {
  const world = running(jax, { Worker: 3 }).set('worker-2', 'Succeeded', { code: 0 }).settle();
  suspended(world.terminate('worker-2').reap(), true);
  expect([...world.names(), ...world.names('services')]).toEqual([]);
  expect([world.conditions, world.counts('Worker')]).toEqual([
    'Created Running:False Suspended',
    { succeeded: 1 },
  ]);
  expect(world.job.status.conditions[1].reason).toBe('JAXJobSuspended');
  expect([world.job.status.startTime, world.events('JAXJobSuspended').length]).toEqual([
    '2030-01-01T00:00:00Z',
    1,
  ]);
});

test('resuming starts afresh from the templates as they are then, with a new deadline', () => {
  const world = running(jax, { Worker: 2 }, { runPolicy: { activeDeadlineSeconds: 30 } });
  suspended(world.set('worker-1', 'Succeeded', { code: 0 }).settle(), true);
  world.now = START + 3600_000;
  world.replicaSpecs.Worker.template.spec.nodeSelector = { pool: 'a100' };
  suspended(world, false);
  expect(world.all('pods').map(({ spec }) => spec.nodeSelector)).toEqual([
    { pool: 'a100' },
    { pool: 'a100' },
  ]);
  expect([world.counts('Worker'), world.plan().wakeAt]).toEqual([{}, world.now + 30_000]);
  expect(world.events('JAXJobResumed')).toHaveLength(1);
});

test('the last condition is a true one after a resume', () => {
  const world = suspended(suspended(running(pytorch, { Master: 1 }), true), false);
  expect(world.conditions).toBe('Running:False Suspended:False Created');
  expect(world.job.status.conditions[1].reason).toBe('PyTorchJobResumed');
  expect(world.runAll().conditions).toBe('Suspended:False Created Running');
});

test.each([
  ['Succeeded', 0],
  ['Failed', 143],
])('a pod left from the suspension that ends as %s counts as nothing', (phase, code) => {
  const world = running(jax, { Worker: 1 });
  world.lingering = true;
  suspended(suspended(world, true).restartOperator(), false);
  world.set('worker-0', phase, { code }).restartOperator().settle();
  expect([world.state.type, world.counts('Worker')]).toEqual(['Created', {}]);
  expect(world.reap().settle().runAll().state.type).toBe('Running');
});

test('a pod that an interrupted suspension never deleted is still replaced', () => {
  const world = running(jax, { Worker: 1 });
  const { uid } = world.pod('worker-0').metadata;
  world.job.spec.runPolicy = { suspend: true };
  world.pass(1);
  expect(suspended(world.restartOperator(), false).pod('worker-0').metadata.uid).not.toBe(uid);
});

test('a job that restarts as one waits for what a suspension left, though that is scaled away', () => {
  const world = running(jax, { Worker: 2 });
  world.job.metadata.annotations = { 'muster/restart-scope': 'job' };
  world.lingering = true;
  world.job.spec.runPolicy = { suspend: true };
  world.settle().drop('pods', 'j-worker-0');
  world.job.spec.runPolicy.suspend = false;
  world.replicaSpecs.Worker.replicas = 1;
  expect(world.settle().names()).toEqual(['j-worker-1']);
  expect(world.reap().settle().names()).toEqual(['j-worker-0']);
});

test('a resume records the pods that have just gone, so that none is taken for a failure', () => {
  const world = running(jax, { Worker: 1 });
  world.job.spec.runPolicy = { suspend: true };
  world.pass();
  world.job.spec.runPolicy.suspend = false;
  world.pass();
  expect(world.record.removing).toEqual({ Worker: '0' });
  expect(world.settle().names()).toEqual(['j-worker-0']);
});

test('a suspension counts a success that was recorded, though its status was put off', () => {
  const world = running(jax, { Worker: 3 }).set('worker-2', 'Succeeded', { code: 0 });
  world.pass(1);
  expect(world.counts('Worker')).toEqual({ active: 3 });
  expect(suspended(world, true).counts('Worker')).toEqual({ succeeded: 1 });
});
