import { describe, expect, test } from '@jest/globals';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { ClusterTrainingRuntime, formatSnapshot, TrainJob } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { jobSets } from '../jobsets.ts';
import { NEVER, running, runtimeOf, started, TestEnv, trainer } from '../test-env.fixture.ts';
import { runtimeControllers } from './controllers.ts';

const withImage = (image) => runtimeOf({ replicatedJobs: [trainer({ ...NEVER, container: { image } })] });
const imageOf = (env) => env.pod('node-0-0').spec.containers[0].image;
const ownedBy = ({ job }) => [controllerReference({ ...TrainJob, ...job.metadata })];
const replacePod = (env) => env.exit(137, 'node-0-0').wait().wait(300);

describe('the snapshot', () => {
  test('keeps a job from changes to its runtime, and warns of them', () => {
    const env = running({ runtime: { replicatedJobs: [trainer(NEVER)] } });
    env.sandbox.put(ClusterTrainingRuntime, withImage('new'));
    expect(imageOf(replacePod(env))).toBe('train');
    env.run().sandbox.remove(ClusterTrainingRuntime, 'r');
    expect(imageOf(replacePod(env))).toBe('train');
    expect([env.events('RuntimeChanged').length, env.events('RuntimeDeleted').length]).toEqual([1, 1]);
  });

  test('that Trainer made comes before the live runtime', () => {
    const env = new TestEnv();
    const metadata = { name: 'j-runtime-snapshot', ownerReferences: ownedBy(env) };
    env.sandbox.put(ConfigMaps, { metadata, data: { runtime: formatSnapshot(withImage('old')) } });
    expect(imageOf(env.settle())).toBe('old');
  });

  test('may have fields that are null', () => {
    const env = new TestEnv();
    const metadata = { name: 'j-runtime-snapshot', ownerReferences: ownedBy(env) };
    env.sandbox.put(ConfigMaps, {
      metadata,
      data: { runtime: formatSnapshot(runtimeOf({ network: null })) },
    });
    expect(env.settle().pods).toHaveLength(2);
  });

  test("is never someone else's ConfigMap", () => {
    const env = new TestEnv();
    env.sandbox.put(ConfigMaps, {
      metadata: { name: 'j-runtime-snapshot' },
      data: { runtime: formatSnapshot(withImage('other')) },
    });
    expect([env.settle().pods, env.record.waits]).toEqual([
      [],
      [expect.stringContaining('ConfigMap j-runtime-snapshot already exists')],
    ]);
  });

  test.each([
    ['{', 'is not valid YAML'],
    [formatSnapshot(runtimeOf({ metadata: { name: 'other' } })), 'does not hold ClusterTrainingRuntime r'],
    [formatSnapshot({ ...runtimeOf(), spec: { template: 7 } }), 'its runtime is invalid'],
  ])(
    'that is damaged ends no pod, still lets the job be suspended, and is made again once deleted',
    (runtime, problem) => {
      const env = running().exit(0, 'node-0-0');
      env.sandbox.edit(ConfigMaps, 'j-runtime-snapshot', { data: { runtime } });
      expect([env.wait(5).pods.length, env.record.waits]).toEqual([2, [expect.stringContaining(problem)]]);
      expect(env.edit({ spec: { suspend: true } }).wait().counts.node.active).toBeUndefined();

      env.sandbox.remove(ConfigMaps, 'j-runtime-snapshot');
      env
        .edit({ spec: { suspend: false } })
        .run()
        .exit(0, 'node-0-1');
      expect([env.conditions, env.record.waits]).toEqual([['Complete=True AllJobsCompleted'], undefined]);
    },
  );
});

describe('bad input', () => {
  test('a job waits for a runtime that does not exist, and says so after a moment', () => {
    const env = started({ runtime: null });
    expect(env.events('RuntimeNotFound')).toEqual([]);
    expect(env.wait(3).record.waits).toEqual([expect.stringContaining('spec.runtimeRef')]);
    expect([env.events('RuntimeNotFound').length, env.conditions]).toEqual([1, []]);
    env.sandbox.put(ClusterTrainingRuntime, runtimeOf());
    expect([env.settle().pods.length, env.record.waits]).toEqual([2, undefined]);
  });

  const template = {
    spec: {
      replicatedJobs: [
        { name: 'node', template: { spec: { template: { spec: { containers: [{ name: 'typo' }] } } } } },
      ],
    },
  };
  test.each([
    [
      'a refused feature',
      { runtime: { mlPolicy: { flux: {} } } },
      'TrainingRuntimeNotSupported',
      'spec.mlPolicy.flux',
    ],
    [
      'another kind of runtime',
      { spec: { runtimeRef: { name: 'r', kind: 'Other' } } },
      'TrainingRuntimeNotSupported',
      'spec.runtimeRef',
    ],
    [
      'a runtime with no replicated job',
      { runtime: { replicatedJobs: [] } },
      'FailedValidation',
      'ClusterTrainingRuntime r',
    ],
    [
      'a reserved variable',
      { spec: { trainer: { env: [{ name: 'PET_NNODES', value: '1' }] } } },
      'FailedValidation',
      'spec.trainer.env',
    ],
    [
      'a patch for an unknown container',
      { spec: { runtimePatches: [{ manager: 'a.io/b', trainingRuntimeSpec: { template } }] } },
      'FailedValidation',
      'typo',
    ],
    [
      'a bad annotation',
      { annotations: { 'muster/restart-scope': 'all' } },
      'FailedValidation',
      'muster/restart-scope',
    ],
    [
      'too many nodes',
      { spec: { trainer: { numNodes: 2 ** 31 - 1 } } },
      'FailedValidation',
      'spec.trainer.numNodes',
    ],
    [
      'pods that would fill etcd',
      { spec: { trainer: { numNodes: 5000, args: ['x'.repeat(500_000)] } } },
      'FailedValidation',
      'spec.trainer',
    ],
  ])('%s fails a new job, with the field', (_, setup, reason, text) => {
    const env = started(setup);
    expect([env.conditions, env.pods, env.all('configmaps')]).toEqual([[`Failed=True ${reason}`], [], []]);
    expect(env.message).toContain(text);
  });

  test('a runtime that breaks, or a bad annotation, does not end a job that runs', () => {
    const env = running();
    env.sandbox.put(ClusterTrainingRuntime, runtimeOf({ mlPolicy: { flux: {} } }));
    env.edit({ metadata: { annotations: { 'muster/stall-timeout': 'soon' } } });
    expect(env.events('FailedValidation')).toEqual([expect.stringContaining('is invalid, and goes on')]);
    expect(env.exit(0, 'node-0-0', 'node-0-1').conditions).toEqual(['Complete=True AllJobsCompleted']);
  });

  test("a runtime is told what is wrong with it, and loses only Trainer's finalizer", () => {
    const sandbox = new Sandbox(runtimeControllers()[1]);
    const finalizers = ['trainer.kubeflow.org/resource-in-use', 'example.com/keep'];
    sandbox.put(ClusterTrainingRuntime, runtimeOf({ mlPolicy: { flux: {} }, metadata: { finalizers } }));
    sandbox.settle();
    expect(sandbox.get(ClusterTrainingRuntime, 'r').metadata.finalizers).toEqual(['example.com/keep']);
    expect(sandbox.events).toMatchObject([{ message: expect.stringContaining('spec.mlPolicy.flux') }]);
  });
});

describe('a job that Trainer may be running', () => {
  test('is left alone while it owns a JobSet', () => {
    const env = new TestEnv();
    env.sandbox.put(jobSets.resource, { metadata: { name: 'j', ownerReferences: ownedBy(env) } });
    expect([env.settle().sandbox.writes, env.events('OwnsJobSet').length]).toEqual([[], 1]);
    env.sandbox.remove(jobSets.resource, 'j');
    expect(env.settle().pods).toHaveLength(2);
  });

  test('draws no warning once it has finished', () => {
    const lastTransitionTime = '2029-01-01T00:00:00Z';
    const conditions = [
      { type: 'Failed', status: 'True', reason: 'FailedJobs', message: '', lastTransitionTime },
    ];
    const env = new TestEnv({ status: { conditions } });
    env.sandbox.put(jobSets.resource, { metadata: { name: 'j', ownerReferences: ownedBy(env) } });
    expect([env.settle().sandbox.writes, env.sandbox.events]).toEqual([[], []]);
  });

  test.each([
    [{ kind: 'syncing' }, 0],
    [{ kind: 'failing', problem: 'forbidden' }, 0],
    [{ kind: 'failing', problem: 'no CRD', isNotServed: true }, 2],
  ])('with the watch on JobSets at %j it gets %i pods', (state, count) => {
    const env = new TestEnv();
    env.sandbox.setWatchState(jobSets, state);
    expect(env.settle().pods).toHaveLength(count);
  });
});
