import { expect, test } from '@jest/globals';
import { annotated } from '../../recovery/recovery.fixture.ts';
import { mpiV2beta1 } from './mpi-v2beta1.ts';

const IN_PLACE = { 'restart-strategy': 'in-place' };

function launchAgents(annotations, { spec = {}, variables = [] } = {}) {
  const container = { name: 'mpi', command: ['run'], env: variables };
  const env = annotated(mpiV2beta1, { Launcher: { container }, Worker: { container } }, annotations, spec);
  env.setPod('worker-0', 'Running', { conditions: [{ type: 'Ready', status: 'True' }] }).settle();
  const [launcher] = env.get('jobs', 'j-launcher').spec.template.spec.containers;
  return launcher.env.filter(({ name }) => name.endsWith('_launch_agent')).map(({ value }) => value);
}

test("Open MPI's daemons get the attempt, unless the template names a launch agent", () => {
  expect(launchAgents(IN_PLACE)).toEqual(['env MUSTER_ATTEMPT=1 orted', 'env MUSTER_ATTEMPT=1 prted']);
  const variables = [{ name: 'OMPI_MCA_orte_launch_agent', value: 'mine' }];
  expect(launchAgents(IN_PLACE, { variables })).toEqual(['mine', 'env MUSTER_ATTEMPT=1 prted']);
});

test('no launch agent is set for another MPI, or for a job that re-creates its pods', () => {
  expect(launchAgents(IN_PLACE, { spec: { mpiImplementation: 'MPICH' } })).toEqual([]);
  expect(launchAgents({ 'restart-scope': 'job' })).toEqual([]);
});
