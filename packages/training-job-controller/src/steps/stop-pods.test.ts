import { expect, test } from '@jest/globals';
import { jax } from '../frameworks/jax.ts';
import { annotated, bind, fail, wait } from '../recovery/recovery.fixture.ts';

const isStopped = (env, name) => env.pod(name).spec.activeDeadlineSeconds === 1;

test.each([
  ['a failure rule', { 'failure-rules': [{ action: 'Fail' }] }, 'OnFailure', true],
  ['the backoff limit of whole-job restarts', { 'restart-scope': 'job' }, 'OnFailure', true],
  ["Kubeflow's restart policy alone", { 'stall-timeout': '1h' }, 'Never', false],
  ["Kubeflow's backoff limit alone", {}, 'OnFailure', false],
])(
  'whether the other pods are stopped when a job is failed by %s',
  (_, annotations, restartPolicy, wanted) => {
    const env = annotated(jax, { Worker: { replicas: 2, restartPolicy } }, annotations, {
      runPolicy: { backoffLimit: 0 },
    });
    bind(env.runAll(), 'worker-1', 'node-a');
    // A restart between the failure and the clean-up must lose nothing.
    fail(env, 'worker-0', { code: 1 }).reconcile();
    env.restartOperator().settle();
    expect([env.state.type, isStopped(env, 'worker-0'), isStopped(env, 'worker-1')]).toEqual([
      'Failed',
      false,
      wanted,
    ]);
  },
);

test('past the startup deadline, a pod that has no node is deleted, so that it is never scheduled', () => {
  const env = annotated(jax, { Worker: 2 }, { 'startup-deadline': '1m' });
  wait(bind(env, 'worker-0', 'node-a').setPod('worker-0', 'Running'));
  expect([env.state.type, env.names(), isStopped(env, 'worker-0')]).toEqual(['Failed', ['j-worker-0'], true]);
});
