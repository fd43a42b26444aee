import { expect, test } from '@jest/globals';
import { jax, pytorch } from '../frameworks/all.ts';
import { running, START, started } from '../test-env.fixture.ts';

const suspended = (env, suspend) => {
  env.job.spec.runPolicy = { ...env.job.spec.runPolicy, suspend };
  return env.settle();
};

test('a job created suspended gets no children and no start time', () => {
  const env = started(jax, { Worker: 2 }, { runPolicy: { suspend: true, activeDeadlineSeconds: 1 } });
  expect([env.conditions, env.job.status.startTime, env.plan().requeueAt]).toEqual([
    'Created Suspended',
    undefined,
    undefined,
  ]);
  expect([...env.names(), ...env.names('services')]).toEqual([]);
});

test('suspending removes every pod and Service, even one whose pod is gone, and counts no failure', () => {
  const env = running(jax, { Worker: 3 }).setPod('worker-2', 'Succeeded', { code: 0 }).settle();
  suspended(env.terminate('worker-2').finishDeletions(), true);
  expect([...env.names(), ...env.names('services')]).toEqual([]);
  expect([env.conditions, env.counts('Worker')]).toEqual([
    'Created Running:False Suspended',
    { succeeded: 1 },
  ]);
  expect(env.job.status.conditions[1].reason).toBe('JAXJobSuspended');
  expect([env.job.status.startTime, env.events('JAXJobSuspended').length]).toEqual([
    '2030-01-01T00:00:00Z',
    1,
  ]);
});

test('resuming starts afresh from the templates as they are then, with a new deadline', () => {
  const env = running(jax, { Worker: 2 }, { runPolicy: { activeDeadlineSeconds: 30 } });
  suspended(env.setPod('worker-1', 'Succeeded', { code: 0 }).settle(), true);
  env.now = START + 3600_000;
  env.replicaSpecs.Worker.template.spec.nodeSelector = { pool: 'a100' };
  suspended(env, false);
  expect(env.all('pods').map(({ spec }) => spec.nodeSelector)).toEqual([{ pool: 'a100' }, { pool: 'a100' }]);
  expect([env.counts('Worker'), env.plan().requeueAt]).toEqual([{}, env.now + 30_000]);
  expect(env.events('JAXJobResumed')).toHaveLength(1);
});

test('the last condition is a true one after a resume', () => {
  const env = suspended(suspended(running(pytorch, { Master: 1 }), true), false);
  expect(env.conditions).toBe('Running:False Suspended:False Created');
  expect(env.job.status.conditions[1].reason).toBe('PyTorchJobResumed');
  expect(env.runAll().conditions).toBe('Suspended:False Created Running');
});

test.each([
  ['Succeeded', 0],
  ['Failed', 143],
])('a pod left from the suspension that ends as %s counts as nothing', (phase, code) => {
  const env = running(jax, { Worker: 1 });
  env.holdsDeletedPods = true;
  suspended(suspended(env, true).restartOperator(), false);
  env.setPod('worker-0', phase, { code }).restartOperator().settle();
  expect([env.state.type, env.counts('Worker')]).toEqual(['Created', {}]);
  expect(env.finishDeletions().settle().runAll().state.type).toBe('Running');
});

test('a pod that an interrupted suspension never deleted is still replaced', () => {
  const env = running(jax, { Worker: 1 });
  const { uid } = env.pod('worker-0').metadata;
  env.job.spec.runPolicy = { suspend: true };
  // The record and the Suspended condition are stored.
  env.reconcile(2);
  expect(suspended(env.restartOperator(), false).pod('worker-0').metadata.uid).not.toBe(uid);
});

test('a job that restarts as a whole waits for what a suspension left, though that is scaled away', () => {
  const env = running(jax, { Worker: 2 });
  env.job.metadata.annotations = { 'muster/restart-scope': 'job' };
  env.holdsDeletedPods = true;
  env.job.spec.runPolicy = { suspend: true };
  env.settle().remove('pods', 'j-worker-0');
  env.job.spec.runPolicy.suspend = false;
  env.replicaSpecs.Worker.replicas = 1;
  expect(env.settle().names()).toEqual(['j-worker-1']);
  expect(env.finishDeletions().settle().names()).toEqual(['j-worker-0']);
});

test('a resume records the pods that have just been deleted, so that none is taken for a failure', () => {
  const env = running(jax, { Worker: 1 });
  env.job.spec.runPolicy = { suspend: true };
  env.reconcile();
  env.job.spec.runPolicy.suspend = false;
  env.reconcile();
  expect(env.record.removing).toEqual({ Worker: '0' });
  expect(env.settle().names()).toEqual(['j-worker-0']);
});

test('a suspension counts a success that was recorded, though its status was delayed', () => {
  const env = running(jax, { Worker: 3 }).setPod('worker-2', 'Succeeded', { code: 0 });
  env.reconcile(1);
  expect(env.counts('Worker')).toEqual({ active: 3 });
  expect(suspended(env, true).counts('Worker')).toEqual({ succeeded: 1 });
});
