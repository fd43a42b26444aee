import { expect, it } from '@jest/globals';
import { JAXJob } from '@muster/crd-schema';
import { jobOf } from '../objects.fixture.ts';
import { checkGoal } from './goal.ts';

it.each([
  ['', true],
  [' Waiting: Pod j-worker-0: back-off 10s restarting failed container.', false],
  [' Waiting: It seems to be stalled: no replica has written to its log for 20 s.', true],
])('whether a job runs when all its pods are active and its message ends in "%s"', (wait, isDone) => {
  const object = {
    metadata: { name: 'j', namespace: 'n', uid: 'u' },
    spec: { jaxReplicaSpecs: { Worker: { replicas: 1 } } },
    status: {
      conditions: [{ type: 'Running', status: 'True', message: `JAXJob n/j is running.${wait}` }],
      replicaStatuses: { Worker: { active: 1 } },
    },
  };
  expect('done' in checkGoal('running', { type: 'job', kind: JAXJob, object })).toBe(isDone);
});

it.each([
  [undefined, false],
  ['earlier', false],
  ['latest', true],
])('a job that was asked to restart, and has served the request %s, runs: %s', (served, isDone) => {
  const { object, ...job } = jobOf(0, 'Running', { served });
  const annotations = { ...object.metadata.annotations, 'muster/restart-requested': 'latest' };
  const status = { ...object.status, replicaStatuses: { Master: { active: 1 } } };
  const asked = { ...job, object: { ...object, metadata: { ...object.metadata, annotations }, status } };
  expect('done' in checkGoal('running', asked)).toBe(isDone);
});
