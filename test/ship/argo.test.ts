import { expect, test } from '@jest/globals';
import { healthOf } from './argo.fixture.ts';

/** A type that starts with ! is false. */
const job = (kind: string, types?: string) => ({
  apiVersion: 'kubeflow.org/v1',
  kind,
  status: types && {
    conditions: types.split(' ').map((type) => ({
      type: type.replace('!', ''),
      status: type[0] === '!' ? 'False' : 'True',
      message: type,
    })),
  },
});

test.each([
  ['TFJob', undefined, 'Progressing', 'Waiting for the operator'],
  ['PyTorchJob', 'Created Running', 'Progressing', 'Running'],
  ['XGBoostJob', 'Created !Running Restarting', 'Progressing', 'Restarting'],
  ['PaddleJob', 'Created Suspended', 'Suspended', 'Suspended'],
  ['JAXJob', 'Created Running !Suspended', 'Progressing', 'Running'],
  ['MPIJob', 'Created !Running Succeeded', 'Healthy', 'Succeeded'],
  ['MXJob', 'Created Failed Running', 'Degraded', 'Failed'],
])('a %s with the conditions %s is %s', async (kind, types, status, message) => {
  expect(await healthOf(job(kind, types))).toEqual({ status, message });
});

// mpi-operator ends the list with Running, and can leave that true when an eviction fails the job.
test.each([
  ['Created Suspended !Running', 'Suspended'],
  ['Created !Running !Suspended', 'Progressing'],
  ['Created Failed Running', 'Degraded'],
  ['Created Succeeded !Running', 'Healthy'],
])('an MPIJob v2beta1 with the conditions %s is %s', async (types, status) => {
  const object = { ...job('MPIJob', types), apiVersion: 'kubeflow.org/v2beta1' };
  expect(await healthOf(object)).toMatchObject({ status });
});

test.each([
  [undefined, 'Progressing'],
  ['Suspended', 'Suspended'],
  ['!Suspended', 'Progressing'],
  ['!Suspended Complete', 'Healthy'],
  ['Failed Suspended', 'Degraded'],
  ['Suspended Failed', 'Degraded'],
])('a TrainJob with the conditions %s is %s', async (types, status) => {
  const object = { ...job('TrainJob', types), apiVersion: 'trainer.kubeflow.org/v1alpha1' };
  expect(await healthOf(object)).toMatchObject({ status });
});

const notReady = (reason: string) => [{ type: 'Ready', status: 'False', reason, message: reason }];
const ready = [{ type: 'Ready', status: 'True', reason: 'Ready', message: 'Ready' }];

test.each([
  ['Progressing', undefined],
  ['Healthy', { phase: 'Running', observedGeneration: 2, conditions: ready }],
  ['Progressing', { phase: 'Running', observedGeneration: 1, conditions: ready }],
  ['Progressing', { phase: 'Running', observedGeneration: 2, conditions: notReady('Draining') }],
  ['Degraded', { phase: 'Pending', observedGeneration: 2, conditions: notReady('ConfigMapMissing') }],
  ['Healthy', { phase: 'Running' }],
  ['Progressing', { phase: 'Running', reason: 'Waiting for a server.' }],
  ['Progressing', { phase: 'Upgrading' }],
  ['Degraded', { phase: 'Failed' }],
])('a shuffle service is %s with the status %j', async (health, status) => {
  const kind = { apiVersion: 'uniffle.apache.org/v1alpha1', kind: 'RemoteShuffleService' };
  const service = { ...kind, metadata: { generation: 2 }, status };
  expect((await healthOf(service)).status).toBe(health);
});
