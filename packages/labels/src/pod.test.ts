import { expect, test } from '@jest/globals';
import { controllerReference } from './ownership.ts';
import { hasEnded, mpiJobOfLauncher } from './pod.ts';
import { jobSelector } from './replica.ts';

test('a pod has ended only once it has succeeded or failed', () => {
  const phases = [undefined, 'Pending', 'Running', 'Unknown', 'Succeeded', 'Failed'];
  expect(phases.filter((phase) => hasEnded({ status: { phase } }))).toEqual(['Succeeded', 'Failed']);
});

test.each([
  ['mpi-operator', 'Job', 'j-launcher', 'j'],
  ['mpi-operator', 'Job', 'other-launcher', undefined],
  ['mpi-operator', 'MPIJob', 'j-launcher', undefined],
  ['mpijob-controller', 'Job', 'j-launcher', undefined],
])('a pod of %s that the %s %s controls is the launcher of %s', (operator, kind, name, job) => {
  const ownerReferences = [controllerReference({ apiVersion: 'batch/v1', kind, name, uid: 'u' })];
  expect(
    mpiJobOfLauncher({ metadata: { name: 'p', labels: jobSelector(operator, 'j'), ownerReferences } }),
  ).toBe(job);
});
