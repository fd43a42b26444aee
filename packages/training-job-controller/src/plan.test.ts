import { describe, expect, test } from '@jest/globals';
import { frameworks, jax, mpi, mxnet, paddle, pytorch, tensorflow } from './frameworks/all.ts';
import { running, started, World } from './world.fixture.ts';

const smallest = { TFJob: { Worker: 1 }, XGBoostJob: { Master: 1 }, MPIJob: { Launcher: 1 } };
const everyKind = frameworks.map((framework) => [
  framework.kind.kind,
  framework,
  smallest[framework.kind.kind] ?? { Worker: 1 },
]);

describe.each(everyKind)('a %s', (kind, framework, replicas) => {
  test('that MultiKueue manages is left entirely alone', () => {
    const world = new World(framework, replicas, { runPolicy: { managedBy: 'kueue.x-k8s.io/multikueue' } });
    expect(world.plan()).toEqual({});
    world.job.spec.runPolicy.managedBy = 'kubeflow.org/training-operator';
    expect(world.settle().names()).toHaveLength(1);
  });

  test('that is being deleted is not worked on', () => {
    const world = new World(framework, replicas);
    world.job.metadata.deletionTimestamp = '2030-01-01T00:00:00Z';
    expect(world.plan()).toEqual({});
  });

  test('has Created stored by its first pass, before any child is made', () => {
    const world = new World(framework, replicas);
    world.pass(1);
    expect([world.state.reason, world.job.status.startTime, world.names()]).toEqual([
      `${kind}Created`,
      '2030-01-01T00:00:00Z',
      [],
    ]);
  });

  test('that has not changed causes no write, however much later', () => {
    const world = running(framework, replicas);
    world.now += 86_400_000;
    expect([world.pass(), world.restartOperator().pass()]).toEqual([0, 0]);
  });

  test('that is stored with no containers fails alone, with the field in its status', () => {
    const world = new World(framework, replicas);
    Object.values(world.replicaSpecs)[0].template.spec.containers = [];
    expect(world.settle().state).toMatchObject({
      type: 'Failed',
      reason: `${kind}FailedValidation`,
      message: expect.stringContaining('.template.spec.containers'),
    });
    expect([
      world.names(),
      world.events(`${kind}FailedValidation`).length,
      world.counted('jobs_failed'),
    ]).toEqual([[], 1, 1]);
    expect(world.job.status.completionTime).toBeDefined();
  });

  test('that is stored with no spec at all fails too', () => {
    const world = new World(framework, replicas);
    delete world.job.spec;
    expect(world.settle().state.reason).toBe(`${kind}FailedValidation`);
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
  const world = started(framework, replicas, spec);
  expect([world.state.reason, world.names()]).toEqual([`${framework.kind.kind}FailedValidation`, []]);
  expect(world.state.message).toContain(field);
});

test.each([60, 200])(
  'a new job with a name of %i characters is failed rather than left hanging',
  (length) => {
    const world = new World(pytorch, { Worker: 1 });
    world.job.metadata.name = 'j'.repeat(length);
    expect(world.settle().state).toMatchObject({
      reason: 'PyTorchJobFailedValidation',
      message: expect.stringContaining('63'),
    });
  },
);

describe('a running job that breaks one of our rules', () => {
  test('goes on, restarts pods and succeeds, with one warning', () => {
    const world = running(pytorch, { Master: 1, Worker: 1 });
    world.job.spec.runPolicy = { cleanPodPolicy: 'none' };
    expect(world.set('worker-0', 'Failed').settle().runAll().conditions).toBe('Created Running');
    expect(world.set('master-0', 'Succeeded', { code: 0 }).settle().state.type).toBe('Succeeded');
    expect(world.events('PyTorchJobFailedValidation')).toHaveLength(1);
  });

  test.each([-1, 2_000_000_000])('keeps exactly its pods when its count becomes %i', (replicas) => {
    const world = running(jax, { Worker: 2 });
    world.replicaSpecs.Worker.replicas = replicas;
    expect([world.pass(), world.conditions, world.counts('Worker')]).toEqual([
      0,
      'Created Running',
      { active: 2 },
    ]);
    expect(world.events('JAXJobFailedValidation')[0].message).toContain('gets no new pods');
  });
});

test('a replica type in another case is corrected, in status too', () => {
  const world = running(tensorflow, { worker: 1, ps: 1 });
  expect(world.job.status.replicaStatuses).toEqual({ Worker: { active: 1 }, PS: { active: 1 } });
});

test('a scalable kind reports its selector', () => {
  expect(started(pytorch, { Worker: 1 }).job.status.replicaStatuses.Worker).toEqual({
    selector:
      'training.kubeflow.org/job-name=j,training.kubeflow.org/operator-name=pytorchjob-controller,training.kubeflow.org/replica-type=worker',
  });
});

test('an ending turns Running False and keeps its reason and times', () => {
  const world = running(jax, { Worker: 1 });
  const before = world.state;
  world.now += 90_500;
  world.set('worker-0', 'Succeeded', { code: 0 }).settle();
  expect(world.job.status.conditions[1]).toEqual({ ...before, status: 'False' });
  expect([world.state.lastTransitionTime, world.job.status.completionTime]).toEqual([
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
    const world = running(framework, { [lead]: 1, Worker: 1 });
    const names = world.names();
    world.replicaSpecs[lead].replicas = 0;
    expect([world.settle().conditions, world.names()]).toEqual(['Created Running', names]);
    expect(world.events(`${framework.kind.kind}FailedValidation`)).toHaveLength(1);
  },
);
