import { describe, expect, test } from '@jest/globals';
import { envLines, firstContainer, podOf, replicated, resolve, trainerStep } from './resolve.fixture.ts';
import { resolveTrainJob } from './resolve.ts';

const env = (value: string, ...names: string[]) => names.map((name) => ({ name, value }));
const patch = (template: object, name = 'node', metadata?: object) => ({
  manager: 'example.com/team',
  trainingRuntimeSpec: {
    template: { metadata, spec: { replicatedJobs: [{ name, template: { spec: { template } } }] } },
  },
});

test('the smallest job gets the defaults of JobSet and of a Job', () => {
  const spec = { containers: [{ name: 'node', image: 'runtime:1' }], restartPolicy: 'OnFailure' };
  expect(resolve({})).toEqual({
    replicatedJobs: [
      {
        name: 'node',
        step: 'trainer',
        groupName: 'default',
        jobs: 1,
        podsPerJob: 1,
        template: { spec },
        mainContainer: 'node',
        dependsOn: [],
        backoffLimit: 6,
      },
    ],
    service: { name: 'j', publishNotReadyAddresses: true },
    successPolicy: { operator: 'All', targets: ['node'] },
    claims: [],
  });
});

test.each([
  {},
  { spec: { mlPolicy: { mpi: {} } } },
  {
    spec: {
      mlPolicy: { torch: {} },
      template: { spec: { replicatedJobs: [{ name: 'node', template: {} }] } },
    },
  },
])('does not throw for a runtime that leaves out what its schema lets it: %j', (runtime) => {
  const spec = {
    runtimeRef: { name: 'r' },
    trainer: { numNodes: 2 },
    runtimePatches: [patch({ spec: {} }), { manager: 'a.b/c' }],
  };
  expect(resolveTrainJob({ spec }, runtime).claims).toEqual([]);
});

test("keeps the runtime's own settings", () => {
  const podFailurePolicy = { rules: [{ action: 'FailJob', onExitCodes: { operator: 'In', values: [2] } }] };
  const job = { parallelism: 3, backoffLimit: 0, activeDeadlineSeconds: 9, podFailurePolicy };
  const side = replicated('side', {
    replicas: 2,
    groupName: 'g',
    job,
    container: { name: 'a' },
    pod: { restartPolicy: 'Never' },
  });
  const jobSet = {
    replicatedJobs: [side, trainerStep()],
    network: { subdomain: 'net', publishNotReadyAddresses: false },
    coordinator: { replicatedJob: 'side', podIndex: 2 },
    successPolicy: { operator: 'Any', targetReplicatedJobs: ['node'] },
    failurePolicy: { maxRestarts: 2 },
    ttlSecondsAfterFinished: 0,
  };
  expect(resolve({}, {}, jobSet)).toMatchObject({
    replicatedJobs: [
      {
        jobs: 2,
        podsPerJob: 3,
        groupName: 'g',
        mainContainer: 'a',
        backoffLimit: 0,
        activeDeadlineSeconds: 9,
        podFailurePolicy,
        template: { spec: { restartPolicy: 'Never' } },
      },
      {},
    ],
    service: { name: 'net', publishNotReadyAddresses: false },
    coordinator: 'j-side-0-2.net',
    successPolicy: { operator: 'Any', targets: ['node'] },
    failurePolicy: { maxRestarts: 2 },
    ttlSecondsAfterFinished: 0,
  });
  expect(resolve({}, {}, { network: { enableDNSHostnames: false } }).service).toBeUndefined();
});

test('in order, each replicated job waits for the one before it', () => {
  const jobSet = {
    startupPolicy: { startupPolicyOrder: 'InOrder' },
    replicatedJobs: ['a', 'b', 'c'].map((name) => replicated(name)),
  };
  expect(resolve({}, {}, jobSet).replicatedJobs.map(({ dependsOn }) => dependsOn)).toEqual([
    [],
    [{ name: 'a', status: 'Ready' }],
    [{ name: 'b', status: 'Ready' }],
  ]);
});

test("the job's image, command and arguments go to the trainer's container alone", () => {
  const containers = [
    { name: 'side', image: 'side:1' },
    { name: 'node', image: 'runtime:1', command: ['a'], args: ['b'] },
  ];
  const replicatedJobs = [trainerStep({ pod: { containers } }), replicated('other')];
  const resolved = resolve({ trainer: { image: 'job:1', command: ['c'] } }, {}, { replicatedJobs });
  expect(podOf(resolved)?.containers).toEqual([
    containers[0],
    { name: 'node', image: 'job:1', command: ['c'], args: ['b'] },
  ]);
  expect(resolved.replicatedJobs[0]?.mainContainer).toBe('node');
  expect(firstContainer(resolved, 'other')?.image).toBe('runtime:1');
});

describe('resources', () => {
  const resources = { requests: { cpu: 1 }, limits: { cpu: 2, memory: '1Gi' }, claims: [{ name: 'device' }] };
  const jobSet = { replicatedJobs: [trainerStep({ container: { resources } })] };
  const spec = { trainer: { resourcesPerNode: { limits: { memory: '2Gi' } } } };

  test('are merged key by key', () => {
    expect(firstContainer(resolve(spec, { mlPolicy: {} }, jobSet))?.resources).toEqual({
      ...resources,
      limits: { cpu: 2, memory: '2Gi' },
    });
  });

  test("stay the runtime's if it has no ML policy", () => {
    expect(firstContainer(resolve(spec, {}, jobSet))?.resources).toEqual(resources);
  });

  test.each([
    [{ requests: { 'a.io/gpu-memory': 4000 }, limits: { 'a.io/gpu-memory': 4000, 'z.io/gpu': '2' } }, 2],
    [{ limits: { 'gpu.intel.com/i915': 3, cpu: 8 } }, 3],
    [{ limits: { cpu: 8 } }, 1],
  ])('%j make %i workers of XGBoost, which has one for each GPU', (given, count) => {
    const resolved = resolve({ trainer: { resourcesPerNode: given } }, { mlPolicy: { xgboost: {} } });
    expect(envLines(firstContainer(resolved))).toContain(`DMLC_NUM_WORKER=${count}`);
  });
});

describe('patches', () => {
  const tolerations = [{ key: 'runtime' }];
  const pod = {
    nodeSelector: { a: 'runtime', b: 'runtime' },
    tolerations,
    securityContext: { runAsUser: 1, supplementalGroups: [1] },
    initContainers: [{ name: 'first' }, { name: 'second', env: env('runtime', 'A', 'B', 'C') }],
  };
  const jobSet = {
    replicatedJobs: [replicated('other'), trainerStep({ pod, metadata: { labels: { a: 'runtime' } } })],
  };
  const patched = (...runtimePatches: object[]) => resolve({ runtimePatches }, {}, jobSet);

  test('merge in order, into the replicated job that they name', () => {
    const resolved = patched(
      patch({
        metadata: { labels: { b: '1' } },
        spec: { nodeSelector: { b: '1', c: '1' }, tolerations: [{ key: '1' }] },
      }),
      patch({ spec: { nodeSelector: { c: '2' }, securityContext: { supplementalGroups: [2] } } }),
    );
    expect(resolved.replicatedJobs[0]).toEqual(patched().replicatedJobs[0]);
    expect(resolved.replicatedJobs[1]?.template).toMatchObject({
      metadata: { labels: { a: 'runtime', b: '1' } },
      spec: {
        nodeSelector: { a: 'runtime', b: '1', c: '2' },
        tolerations: [{ key: '1' }],
        securityContext: { runAsUser: 1, supplementalGroups: [2] },
      },
    });
  });

  test("Kueue's tolerations are added to the job's own", () => {
    const admission = {
      ...patch({ spec: { tolerations: [{ key: 'flavor' }, ...tolerations] } }),
      manager: 'kueue.x-k8s.io/manager',
    };
    expect(podOf(patched(admission))?.tolerations).toEqual([{ key: 'runtime' }, { key: 'flavor' }]);
  });

  test('an empty list changes nothing', () => {
    expect(podOf(patched(patch({ spec: { tolerations: [] } })))?.tolerations).toEqual(tolerations);
  });

  test('init containers still run in the order of the runtime', () => {
    const resolved = patched(patch({ spec: { initContainers: [{ name: 'second' }, { name: 'first' }] } }));
    expect(podOf(resolved)?.initContainers).toEqual(pod.initContainers);
  });

  test.each([
    [['X'], ['X=patch', 'A=runtime', 'B=runtime', 'C=runtime']],
    [
      ['B', 'X'],
      ['A=runtime', 'B=patch', 'X=patch', 'C=runtime'],
    ],
    [
      ['C', 'A'],
      ['B=runtime', 'C=patch', 'A=patch'],
    ],
  ])('the variables %j go where a strategic merge puts them', (names, expected) => {
    const resolved = patched(
      patch({ spec: { initContainers: [{ name: 'second', env: env('patch', ...names) }] } }),
    );
    expect(envLines(podOf(resolved)?.initContainers?.[1])).toEqual(expected);
  });
});

test("each initializer gets its own settings, and without any keeps the runtime's", () => {
  const container = { env: env('runtime', 'STORAGE_URI', 'A'), envFrom: [{ configMapRef: { name: 'c' } }] };
  const replicatedJobs = ['dataset-initializer', 'model-initializer'].map((name) =>
    replicated(name, { step: name, container: { name, ...container } }),
  );
  const model = { storageUri: 'hf://m', env: env('job', 'B'), secretRef: { name: 's' } };
  const resolved = resolve({ initializer: { model } }, {}, { replicatedJobs });
  expect(firstContainer(resolved, 'dataset-initializer')).toMatchObject(container);
  const changed = firstContainer(resolved, 'model-initializer');
  expect(envLines(changed)).toEqual(['STORAGE_URI=hf://m', 'A=runtime', 'B=job']);
  expect(changed?.envFrom).toEqual([...container.envFrom, { secretRef: { name: 's' } }]);
});

test('a claim is a volume of the pods that mount it, also through a patch', () => {
  const spec = { accessModes: ['ReadWriteMany'] };
  const volumeClaimPolicies = [
    { templates: [{ metadata: { name: 'data', labels: { a: 'b' } }, spec }] },
    { templates: [{ metadata: { name: 'kept' }, spec }], retentionPolicy: { whenDeleted: 'Retain' } },
  ];
  const mounting = (name: string) => [{ name: 'init', volumeMounts: [{ name, mountPath: '/m' }] }];
  const replicatedJobs = [
    trainerStep({ pod: { initContainers: mounting('data') } }),
    replicated('other', { container: { name: 'init' } }),
    replicated('none'),
  ];
  const runtimePatches = [patch({ spec: { containers: mounting('kept') } }, 'other')];
  const resolved = resolve({ runtimePatches }, {}, { replicatedJobs, volumeClaimPolicies });
  expect(resolved.claims).toMatchObject([
    { name: 'data-j', labels: { a: 'b', 'jobset.sigs.k8s.io/jobset-name': 'j' }, spec, isRetained: false },
    { name: 'kept-j', isRetained: true },
  ]);
  expect(resolved.replicatedJobs.map(({ template }) => template.spec?.volumes)).toEqual([
    [{ name: 'data', persistentVolumeClaim: { claimName: 'data-j' } }],
    [{ name: 'kept', persistentVolumeClaim: { claimName: 'kept-j' } }],
    undefined,
  ]);
});

describe('a pod group', () => {
  test('of scheduler-plugins waits a minute by default', () => {
    expect(resolve({}, { podGroupPolicy: { coscheduling: {} } }).podGroup).toEqual({
      scheduler: 'coscheduling',
      scheduleTimeoutSeconds: 60,
    });
  });

  test("of Volcano has the patch's queue and the last priority class", () => {
    const queue = (name: string) => ({ annotations: { 'scheduling.volcano.sh/queue-name': name } });
    const replicatedJobs = ['low', 'high', undefined].map((priorityClassName, at) =>
      replicated(`r${at}`, { pod: { priorityClassName } }),
    );
    const networkTopology = { mode: 'soft' as const, highestTierAllowed: 2 };
    const runtime = { podGroupPolicy: { volcano: { networkTopology } }, metadata: queue('runtime') };
    expect(
      resolve({ runtimePatches: [patch({}, 'r0', queue('patch'))] }, runtime, { replicatedJobs }).podGroup,
    ).toEqual({
      scheduler: 'volcano',
      queue: 'patch',
      priorityClassName: 'high',
      networkTopology,
    });
  });
});
