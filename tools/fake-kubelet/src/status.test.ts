import { expect, test } from '@jest/globals';
import { exitedStatus, initFailedStatus, runningStatus, waitingStatus } from './status.ts';

const pod = { spec: { containers: [{ name: 'main', image: 'main:1' }] } };
const withInit = { spec: { ...pod.spec, initContainers: [{ name: 'first' }, { name: 'second' }] } };
const at = Date.parse('2030-01-02T03:04:05.678Z');

test('a running pod is ready, with times in whole seconds', () => {
  const time = '2030-01-02T03:04:05Z';
  expect(runningStatus(pod, { at, podIP: '127.0.0.2' })).toStrictEqual({
    phase: 'Running',
    podIP: '127.0.0.2',
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: time }],
    containerStatuses: [
      {
        name: 'main',
        image: 'main:1',
        imageID: '',
        ready: true,
        restartCount: 0,
        state: { running: { startedAt: time } },
      },
    ],
  });
});

test.each([
  [0, 'Succeeded', 'Completed'],
  [137, 'Failed', 'Error'],
])('exit code %i gives the phase %s', (exitCode, phase, reason) => {
  const status = exitedStatus(pod, exitCode);
  expect(status).toMatchObject({ phase, conditions: [{ type: 'Ready', status: 'False' }] });
  expect(status.containerStatuses?.[0]?.state).toStrictEqual({ terminated: { exitCode, reason } });
});

test.each([
  ['ImagePullBackOff', 'Pending'],
  ['CrashLoopBackOff', 'Running'],
])('a container in %s gives the phase %s', (reason, phase) => {
  expect(waitingStatus(pod, { reason })).toMatchObject({
    phase,
    containerStatuses: [{ ready: false, state: { waiting: { reason } } }],
  });
});

test('keeps restart counts, and the conditions that others set', () => {
  const disruption = { type: 'DisruptionTarget', status: 'True' };
  const restarted = runningStatus({ ...pod, status: { conditions: [disruption] } }, { restartCount: 2 });
  expect(exitedStatus({ ...pod, status: restarted }, 1)).toMatchObject({
    conditions: [disruption, { type: 'Ready', status: 'False' }],
    containerStatuses: [{ restartCount: 2 }],
  });
});

test('init containers have completed in a running pod', () => {
  const completed = { state: { terminated: { exitCode: 0 } } };
  expect(runningStatus(withInit).initContainerStatuses).toMatchObject([completed, completed]);
});

test('nothing starts after a failed init container', () => {
  const notStarted = { state: { waiting: { reason: 'PodInitializing' } } };
  expect(initFailedStatus(withInit, 3)).toMatchObject({
    phase: 'Failed',
    initContainerStatuses: [{ state: { terminated: { exitCode: 3 } } }, notStarted],
    containerStatuses: [notStarted],
  });
});
