import { describe, expect, test } from '@jest/globals';
import { running, started } from '../test-env.fixture.ts';
import { jax, mpi, mxnet, paddle, pytorch, tensorflow, xgboost } from './all.ts';

// Each row: the pods labelled master, the pod that makes the job Running, and those whose success ends it.
describe.each([
  ['a TFJob with a chief', tensorflow, { Chief: 1, Worker: 2 }, {}, ['chief-0'], 'chief-0', ['chief-0']],
  ['a TFJob with a master', tensorflow, { Master: 1, PS: 1 }, {}, ['master-0'], 'master-0', ['master-0']],
  [
    'a TFJob of workers',
    tensorflow,
    { Worker: 3, PS: 1 },
    {},
    ['worker-0'],
    'worker-1',
    ['worker-1', 'worker-0'],
  ],
  [
    'a TFJob that waits for all workers',
    tensorflow,
    { Worker: 2 },
    { successPolicy: 'AllWorkers' },
    ['worker-0'],
    'worker-0',
    ['worker-0', 'worker-1'],
  ],
  [
    'a PyTorchJob with a master',
    pytorch,
    { Master: 1, Worker: 1 },
    {},
    ['master-0'],
    'master-0',
    ['worker-0', 'master-0'],
  ],
  ['a PyTorchJob of workers', pytorch, { Worker: 2 }, {}, ['worker-0'], 'worker-1', ['worker-0', 'worker-1']],
  [
    'an elastic PyTorchJob',
    pytorch,
    { Worker: 3 },
    { elasticPolicy: {} },
    ['worker-0'],
    'worker-2',
    ['worker-2'],
  ],
  [
    'an elastic PyTorchJob with a master',
    pytorch,
    { Master: 1, Worker: 1 },
    { elasticPolicy: {} },
    ['master-0'],
    'master-0',
    ['worker-0', 'master-0'],
  ],
  ['an XGBoostJob', xgboost, { Master: 1, Worker: 1 }, {}, ['master-0'], 'master-0', ['master-0']],
  [
    'a PaddleJob with masters',
    paddle,
    { Master: 2, Worker: 1 },
    {},
    ['master-0', 'master-1'],
    'master-1',
    ['master-0', 'master-1'],
  ],
  ['a PaddleJob of workers', paddle, { Worker: 2 }, {}, ['worker-0'], 'worker-1', ['worker-0', 'worker-1']],
  ['a JAXJob', jax, { Worker: 2 }, {}, ['worker-0'], 'worker-1', ['worker-0', 'worker-1']],
  ['an MPIJob', mpi, { Launcher: 1, Worker: 2 }, {}, ['launcher'], 'launcher', ['launcher']],
  [
    'an MXJob',
    mxnet,
    { Scheduler: 1, Server: 2, Worker: 1 },
    {},
    ['server-0', 'server-1'],
    'scheduler-0',
    ['worker-0', 'scheduler-0'],
  ],
  ['an MXJob of one worker', mxnet, { Worker: 1 }, {}, [], 'worker-0', ['worker-0']],
  [
    'an MXJob of tuners',
    mxnet,
    { TunerTracker: 1, TunerServer: 1, Tuner: 1 },
    {},
    [],
    'tuner-0',
    ['tunertracker-0', 'tuner-0'],
  ],
])('%s', (_, framework, replicas, spec, masters, first, finishers) => {
  test('labels its masters', () => {
    const pods = started(framework, replicas, spec).all('pods');
    const labelled = pods.filter(
      ({ metadata }) => metadata.labels['training.kubeflow.org/job-role'] === 'master',
    );
    expect(labelled.map(({ metadata }) => metadata.name.slice(2))).toEqual(masters);
  });

  test('is Running by its lead type alone', () => {
    const env = started(framework, replicas, spec);
    const lead = `j-${first.split('-')[0]}`;
    for (const name of env.names())
      if (name.replace(/-\d+$/, '') !== lead) env.setPod(name.slice(2), 'Running');
    expect(env.settle().conditions).toBe('Created');
    expect(env.setPod(first, 'Running').settle().conditions).toBe('Created Running');
  });

  test('succeeds by its rule and no sooner', () => {
    const env = running(framework, replicas, spec);
    for (const name of finishers) {
      expect(env.state.type).toBe('Running');
      env.setPod(name, 'Succeeded', { code: 0 }).settle();
    }
    const reason = `${framework.kind.kind}Succeeded`;
    expect(env.conditions).toBe('Created Running:False Succeeded');
    expect(env.state.reason).toBe(reason);
    expect(env.events(reason)).toHaveLength(1);
  });
});

test.each([
  ['Succeeded', 0],
  ['Failed', 1],
])('an XGBoostJob that ends as %s unseen still has a Running entry', (phase, code) => {
  expect(started(xgboost, { Master: 1 }).setPod('master-0', phase, { code }).settle().conditions).toBe(
    `Created Running:False ${phase}`,
  );
});
