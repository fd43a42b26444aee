import { expect, test } from '@jest/globals';
import { applyDefaults } from '@muster/crd-schema';
import { running, runtimeOf, started } from '../test-env.fixture.ts';
import { asTrainingJob } from './as-training-job.ts';
import { trainJobKind } from './kind.ts';

const statusOf = (env) => asTrainingJob(env.job, runtimeOf()).status;
const stateOf = (env) => statusOf(env).conditions.at(-1);

test('a TrainJob is shown with the states of the other kinds', () => {
  const env = started({ annotations: { 'muster/restart-scope': 'job' } });
  expect(stateOf(env).type).toBe('Created');
  expect(statusOf(env.run())).toMatchObject({
    startTime: '2030-01-01T00:00:00Z',
    replicaStatuses: { node: { active: 2 } },
  });
  expect(stateOf(env).type).toBe('Running');
  expect(stateOf(env.exit(137, 'node-0-1'))).toMatchObject({
    type: 'Restarting',
    message: expect.stringContaining('exit code 137'),
  });
  expect(stateOf(env.wait().wait(5).run().exit(0, 'node-0-0', 'node-0-1')).type).toBe('Succeeded');
});

test('its waits are at the end of its state, even before it has a status', () => {
  const { status } = asTrainingJob(started({ runtime: null }).wait(3).job, undefined);
  expect(status.conditions).toMatchObject([
    { message: expect.stringMatching(/is created\. Waiting: spec\.runtimeRef/) },
  ]);
});

test.each([[undefined], [{ spec: { template: 7 } }]])(
  'with the runtime %j, its size comes from the job itself',
  (runtime) => {
    const { groups } = applyDefaults(trainJobKind, asTrainingJob(running().job, runtime));
    expect(groups).toMatchObject([{ type: 'node', replicas: 2 }]);
  },
);
