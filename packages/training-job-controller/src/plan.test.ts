import { describe, expect, test } from '@jest/globals';
import { frameworks, jax, mpi, mxnet, paddle, pytorch, tensorflow } from './frameworks/all.ts';
import { running, started, TestEnv } from './test-env.fixture.ts';

const smallest = { TFJob: { Worker: 1 }, XGBoostJob: { Master: 1 }, MPIJob: { Launcher: 1 } };
const everyKind = frameworks.map((framework) => [
  framework.kind.kind,
  framework,
  smallest[framework.kind.kind] ?? { Worker: 1 },
]);

describe.each(everyKind)('a %s', (kind, framework, replicas) => {
  test('that MultiKueue manages is left entirely alone', () => {
    const env = new TestEnv(framework, replicas, { runPolicy: { managedBy: 'kueue.x-k8s.io/multikueue' } });
    expect(env.plan()).toEqual({ events: [] });
    env.job.spec.runPolicy.managedBy = 'kubeflow.org/training-operator';
    expect(env.settle().names()).toHaveLength(1);
  });

  test('that is being deleted is left alone', () => {
    const env = new TestEnv(framework, replicas);
    env.job.metadata.deletionTimestamp = '2030-01-01T00:00:00Z';
    expect(env.plan()).toEqual({ events: [] });
  });

  test('has Created stored by its first reconcile, before any child is made', () => {
    const env = new TestEnv(framework, replicas);
    // The record, and then the status.
    env.reconcile(2);
    expect([env.state.reason, env.job.status.startTime, env.names()]).toEqual([
      `${kind}Created`,
      '2030-01-01T00:00:00Z',
      [],
    ]);
  });

  test('that has not changed causes no write, however much later', () => {
    const env = running(framework, replicas);
    env.now += 86_400_000;
    expect([env.reconcile(), env.restartOperator().reconcile()]).toEqual([0, 0]);
  });

  test('that is stored with no containers fails alone, with the field in its status', () => {
    const env = new TestEnv(framework, replicas);
    Object.values(env.replicaSpecs)[0].template.spec.containers = [];
    expect(env.settle().state).toMatchObject({
      type: 'Failed',
      reason: `${kind}FailedValidation`,
      message: expect.stringContaining('.template.spec.containers'),
    });
    expect([env.names(), env.events(`${kind}FailedValidation`).length, env.counted('jobs_failed')]).toEqual([
      [],
      1,
      1,
    ]);
    expect(env.job.status.completionTime).toBeDefined();
  });

  test('that is stored with no spec at all fails too', () => {
    const env = new TestEnv(framework, replicas);
    delete env.job.spec;
    expect(env.settle().state.reason).toBe(`${kind}FailedValidation`);
  });
});

test.each([
  ['an elastic PaddleJob with no workers', paddle, { Master: 1 }, { elasticPolicy: {} }, 'Worker'],
  [
    'a misspelt clean-up policy',
    jax,
    { Worker: 1 },
    { runPolicy: { cleanPodPolicy: 'none' } },
    'cleanPodPolicy',
  ],
  ['a misspelt restart policy', mxnet, { Worker: { restartPolicy: 'never' } }, {}, 'restartPolicy'],
  ['a negative count', jax, { Worker: -1 }, {}, 'replicas'],
  ['two thousand million replicas', tensorflow, { Worker: 2_000_000_000 }, {}, '20000'],
  ['an empty replica map', tensorflow, {}, {}, 'tfReplicaSpecs'],
  ['one type in two spellings', tensorflow, { worker: 1, Worker: 1 }, {}, 'tfReplicaSpecs'],
  [
    'a minimum above the maximum',
    pytorch,
    { Worker: 1 },
    { elasticPolicy: { minReplicas: 3, maxReplicas: 2 } },
    'minReplicas',
  ],
  ['an MPIJob with no launcher', mpi, { Worker: 1 }, {}, 'Launcher'],
])('a new job with %s is failed, naming the field', (_, framework, replicas, spec, field) => {
  const env = started(framework, replicas, spec);
  expect([env.state.reason, env.names()]).toEqual([`${framework.kind.kind}FailedValidation`, []]);
  expect(env.state.message).toContain(field);
});

test.each([60, 200])(
  'a new job with a name of %i characters is failed rather than left hanging',
  (length) => {
    const env = new TestEnv(pytorch, { Worker: 1 });
    env.job.metadata.name = 'j'.repeat(length);
    expect(env.settle().state).toMatchObject({
      reason: 'PyTorchJobFailedValidation',
      message: expect.stringContaining('63'),
    });
  },
);

describe('a running job that is edited to be invalid', () => {
  test('keeps running, restarts pods and succeeds, with one warning', () => {
    const env = running(pytorch, { Master: 1, Worker: 1 });
    env.job.spec.runPolicy = { cleanPodPolicy: 'none' };
    expect(env.setPod('worker-0', 'Failed').settle().runAll().conditions).toBe('Created Running');
    expect(env.setPod('master-0', 'Succeeded', { code: 0 }).settle().state.type).toBe('Succeeded');
    expect(env.events('PyTorchJobFailedValidation')).toHaveLength(1);
  });

  test.each([-1, 2_000_000_000])('keeps exactly its pods when its count becomes %i', (replicas) => {
    const env = running(jax, { Worker: 2 });
    env.replicaSpecs.Worker.replicas = replicas;
    expect([env.reconcile(), env.conditions, env.counts('Worker')]).toEqual([
      1,
      'Created Running',
      { active: 2 },
    ]);
    expect([env.state.message, env.reconcile()]).toEqual([expect.stringContaining('gets no new pods'), 0]);
    expect(env.events('JAXJobFailedValidation')[0].message).toContain('gets no new pods');
  });
});

test('a replica type in another case is corrected, in status too', () => {
  const env = running(tensorflow, { worker: 1, ps: 1 });
  expect(env.job.status.replicaStatuses).toEqual({ Worker: { active: 1 }, PS: { active: 1 } });
});

test('a scalable kind reports its selector', () => {
  expect(started(pytorch, { Worker: 1 }).job.status.replicaStatuses.Worker).toEqual({
    selector:
      'training.kubeflow.org/job-name=j,training.kubeflow.org/operator-name=pytorchjob-controller,training.kubeflow.org/replica-type=worker',
  });
});

test('an ending turns Running False and keeps its reason and times', () => {
  const env = running(jax, { Worker: 1 });
  const before = env.state;
  env.now += 90_500;
  env.setPod('worker-0', 'Succeeded', { code: 0 }).settle();
  expect(env.job.status.conditions[1]).toEqual({ ...before, status: 'False' });
  expect([env.state.lastTransitionTime, env.job.status.completionTime]).toEqual([
    '2030-01-01T00:01:30Z',
    '2030-01-01T00:01:30Z',
  ]);
});

test.each([
  ['Master', pytorch],
  ['Launcher', mpi],
])(
  'a running job whose %s count is edited to a forbidden 0 keeps its pods, and has not succeeded',
  (lead, framework) => {
    const env = running(framework, { [lead]: 1, Worker: 1 });
    const names = env.names();
    env.replicaSpecs[lead].replicas = 0;
    expect([env.settle().conditions, env.names()]).toEqual(['Created Running', names]);
    expect(env.events(`${framework.kind.kind}FailedValidation`)).toHaveLength(1);
  },
);
