import { describe, expect, test } from '@jest/globals';
import { jax, tensorflow } from '../frameworks/all.ts';
import { running, started } from '../test-env.fixture.ts';
import { annotated, crash, uids } from './recovery.fixture.ts';

const onCodes = (operator, values) => ({
  restartPolicy: 'Never',
  restartPolicyRules: [{ action: 'Restart', exitCodes: { operator, values } }],
});
const ended = (name, exitCode, restartCount = 0) => ({
  name,
  restartCount,
  state: { terminated: { exitCode } },
});

describe.each([
  ['Never', onCodes('In', [42])],
  ['Never', onCodes('NotIn', [0, 1])],
  ['Never', { restartPolicy: 'OnFailure' }],
  ['ExitCode', onCodes('In', [42])],
])('in a %s pod, a container with %j', (restartPolicy, container) => {
  const replicas = { Worker: { restartPolicy, container } };

  test('is left to the kubelet, is in the history, and uses up the backoff limit', () => {
    const env = running(jax, replicas, { runPolicy: { backoffLimit: 2 } });
    const before = uids(env);
    crash(env, 'worker-0', { code: 42 }).settle().now += 20_000;
    expect([env.conditions, uids(env), env.record.history]).toMatchObject([
      'Created Running',
      before,
      [{ inPlace: true, first: { exitCode: 42 } }],
    ]);
    expect(crash(env, 'worker-0', { code: 42, restarts: 2 }).settle().state.message).toContain(
      'backoff limit of 2, with containers restarted 2 times: pod j-worker-0 failed with exit code 42',
    );
  });

  test('restarts a job that restarts as a whole', () => {
    const env = annotated(jax, replicas, { 'restart-scope': 'job' }).runAll();
    expect(crash(env, 'worker-0', { code: 42 }).settle().record.history).toMatchObject([
      { scope: 'job', action: 'Restart' },
    ]);
  });

  test('does not restart such a job for an old crash, which an earlier release ignored', () => {
    const env = annotated(jax, replicas, { 'restart-scope': 'job' }).runAll();
    const before = uids(env);
    crash(env, 'worker-0', { code: 42 }).now += 3_600_000;
    expect([uids(env.restartOperator().settle()), env.record.history]).toEqual([before, undefined]);
  });

  test('has not ended under finish-on while it waits to be restarted', () => {
    const env = annotated(jax, replicas, { 'finish-on': 'main-container' }).runAll();
    env.setPod('worker-0', 'Running', { code: 42 }).settle();
    expect([env.state.type, env.pod('worker-0').spec.activeDeadlineSeconds]).toEqual(['Running', undefined]);
  });
});

test.each([
  ['Never', onCodes('In', [42])],
  ['OnFailure', { restartPolicy: 'Never' }],
])(
  'in a %s pod, an exit that %j does not restart is no crash, and ends the pod under finish-on',
  (restartPolicy, container) => {
    const historyUnder = (annotations) =>
      annotated(jax, { Worker: { restartPolicy, container } }, annotations)
        .setPod('worker-0', 'Running', { code: 1 })
        .settle().record.history;
    expect(historyUnder({})).toBeUndefined();
    expect(
      historyUnder({ 'finish-on': 'main-container' }).map(({ inPlace, reason }) => [inPlace, reason]),
    ).toEqual([[undefined, 'Error']]);
  },
);

test("an init container's own restarts use up the backoff limit of a Never pod that is still pending", () => {
  const pod = { initContainers: [{ name: 'fetch', image: 'x', restartPolicy: 'OnFailure' }] };
  const env = started(jax, { Worker: { pod } }, { runPolicy: { backoffLimit: 2 } });
  const stateAfter = (restarts) =>
    env.setPod('worker-0', 'Pending', { initContainerStatuses: [ended('fetch', 3, restarts)] }).settle()
      .state;
  expect(stateAfter(1).type).toBe('Created');
  expect(stateAfter(2)).toMatchObject({
    type: 'Failed',
    message: expect.stringContaining('in init container fetch'),
  });
});

test("a native sidecar's restarts in a Never pod neither count nor are recorded", () => {
  const pod = { initContainers: [{ name: 'mesh', image: 'x', restartPolicy: 'Always' }] };
  const env = running(jax, { Worker: { pod } }, { runPolicy: { backoffLimit: 1 } });
  env.setPod('worker-0', 'Running', { initContainerStatuses: [ended('mesh', 1, 5)] }).settle();
  expect([env.state.type, env.record]).toEqual(['Running', running(jax, { Worker: 1 }).record]);
});

test('a failed debugging container changes nothing', () => {
  const env = annotated(jax, { Worker: { restartPolicy: 'OnFailure' } }, { 'restart-scope': 'job' }).runAll();
  env.setPod('worker-0', 'Running', { ephemeralContainerStatuses: [ended('debugger', 1, 1)] });
  expect(env.reconcile()).toBe(0);
});

test("a dynamic worker's restart is recorded, although its failure would be tolerated", () => {
  const Worker = { replicas: 2, container: onCodes('In', [42]) };
  const env = crash(running(tensorflow, { Worker }, { enableDynamicWorker: true }), 'worker-1', { code: 42 });
  expect(env.settle().record.history).toMatchObject([{ inPlace: true }]);
});
