import { describe, expect, test } from '@jest/globals';
import { convertOne, expectSameVariables, manifestsOf, variablesIn } from './convert.fixture.ts';
import { convertManifests, type ConvertOptions } from './convert.ts';

const MASTER = 'spec.pytorchReplicaSpecs[Master]';
const WORKER = 'spec.pytorchReplicaSpecs[Worker]';
const RULES = 'muster/failure-rules';

interface Changes {
  metadata?: object;
  spec?: object;
  replica?: object;
  podMetadata?: object;
  pod?: object;
  container?: object;
  others?: object[];
}

function replica(name: string, { replica, podMetadata, pod, container, others = [] }: Changes) {
  const containers = [{ name, image: 'train:1', command: ['python', 'train.py'], ...container }, ...others];
  return { replicas: 2, ...replica, template: { metadata: podMetadata, spec: { containers, ...pod } } };
}

const jobOf = (kind: string, { metadata, spec }: Changes, replicas: object) => ({
  apiVersion: 'kubeflow.org/v1',
  kind,
  metadata: { name: 'j', ...metadata },
  spec: { ...replicas, ...spec },
});
const pytorch = (changes: Changes = {}, master = changes) =>
  jobOf('PyTorchJob', changes, {
    pytorchReplicaSpecs: {
      Master: { ...replica('pytorch', master), replicas: 1 },
      Worker: replica('pytorch', changes),
    },
  });
const jax = (changes: Changes = {}) =>
  jobOf('JAXJob', changes, { jaxReplicaSpecs: { Worker: replica('jax', changes) } });
const elastic = (elasticPolicy: object) =>
  jobOf(
    'PyTorchJob',
    { spec: { elasticPolicy } },
    { pytorchReplicaSpecs: { Worker: replica('pytorch', {}) } },
  );

const convert = (job: object, options?: ConvertOptions) => convertOne(manifestsOf(job)[0], options);

describe('the runtime', () => {
  test('is a standard one if `trainer` and a patch can say everything', () => {
    const pod = {
      nodeSelector: { pool: 'a' },
      volumes: [{ name: 'v', emptyDir: {} }],
      serviceAccountName: 's',
    };
    const container = {
      args: ['--epochs=1'],
      resources: { limits: { 'nvidia.com/gpu': 1 } },
      volumeMounts: [{ name: 'v', mountPath: '/v' }],
      securityContext: { runAsUser: 7 },
    };
    const podMetadata = { labels: { team: 'a' } };
    const { job, nodes, warnings } = convert(pytorch({ pod, container, podMetadata }));
    expect(job.spec?.runtimeRef).toEqual({ kind: 'ClusterTrainingRuntime', name: 'torch-distributed' });
    expect(nodes).toMatchObject({
      podsPerJob: 3,
      template: {
        metadata: podMetadata,
        spec: { ...pod, containers: [{ ...container, name: 'node', image: 'train:1' }] },
      },
    });
    expect(warnings).toEqual({});
  });

  test.each<[string, Changes]>([
    ['imagePullPolicy', { container: { imagePullPolicy: 'Always' } }],
    ['hostIPC', { pod: { hostIPC: true } }],
    ['initContainers', { pod: { initContainers: [{ name: 'fetch', image: 'f' }] } }],
    ['the command tune run', { container: { command: ['tune', 'run'] } }],
  ])("is the job's own for %s", (need, changes) => {
    const { runtime, nodes, notes } = convert(pytorch({ ...changes, metadata: { namespace: 'team' } }));
    expect(runtime).toMatchObject({
      kind: 'TrainingRuntime',
      metadata: { name: 'j', namespace: 'team', labels: { 'trainer.kubeflow.org/framework': 'torch' } },
    });
    expect(nodes.template.spec).toMatchObject({ ...changes.pod, containers: [{ ...changes.container }] });
    expect(notes[0]).toContain(`which it needs for ${need}.`);
  });
});

describe('variables and containers', () => {
  test('every container has the variables that it had, with a port and a process count of its own', () => {
    const [manifest] = manifestsOf(
      pytorch({
        spec: { nprocPerNode: '4' },
        container: {
          ports: [{ name: 'pytorchjob-port', containerPort: 1234 }],
          env: [{ name: 'A', value: '$(RANK)' }],
        },
        others: [{ name: 'monitor', image: 'm' }],
      }),
    );
    const { template } = convertOne(manifest).nodes;
    expectSameVariables(manifest, template, ['PET_MASTER_PORT']);
    expect(variablesIn(template.spec.containers[1], 'renamed', 2)).toMatchObject({
      MASTER_ADDR: 'renamed-node-0-0.renamed',
      MASTER_PORT: '1234',
      WORLD_SIZE: '12',
      RANK: '2',
    });
  });

  test('a variable that is reserved or overridden is left out and listed', () => {
    const env = ['PET_NNODES=9', 'RANK=9', 'A=2', 'PYTHONUNBUFFERED=1'].map((each) => {
      const [name, value] = each.split('=');
      return { name, value };
    });
    const { nodes, warnings } = convert(pytorch({ container: { env } }));
    expect(variablesIn(nodes.template.spec.containers[0], 'j', 1)).toMatchObject({
      PET_NNODES: '3',
      RANK: '1',
      A: '2',
    });
    expect(Object.keys(warnings)).toEqual(
      [0, 1].map((at) => `${WORKER}.template.spec.containers[0].env[${at}]`),
    );
  });

  test('what refers to a container follows its new name', () => {
    const limit = (containerName: string) => ({
      name: 'CPUS',
      valueFrom: { resourceFieldRef: { containerName, resource: 'limits.cpu' } },
    });
    const annotations = (name: string) => ({
      'kubectl.kubernetes.io/default-container': name,
      [`container.apparmor.security.beta.kubernetes.io/${name}`]: 'unconfined',
    });
    const { nodes, warnings } = convert(
      pytorch({
        podMetadata: { annotations: annotations('pytorch') },
        others: [{ name: 'node', image: 'n', env: [limit('pytorch')] }],
      }),
    );
    expect(nodes.template).toMatchObject({
      metadata: { annotations: annotations('node') },
      spec: {
        containers: [{ name: 'node' }, { name: 'node-2', env: expect.arrayContaining([limit('node')]) }],
      },
    });
    expect(warnings).toEqual({ [`${WORKER}.template.spec`]: expect.stringContaining('now node-2') });
  });

  test('text that names the old pods or their labels is listed', () => {
    const fieldRef = { fieldPath: "metadata.labels['training.kubeflow.org/replica-index']" };
    const container = {
      args: ['--host=j-master-0', 'proj-master-0'],
      env: [{ name: 'I', valueFrom: { fieldRef } }],
    };
    expect(Object.keys(convert(pytorch({ container })).warnings)).toEqual(
      ['args[0]', 'env[0].valueFrom.fieldRef.fieldPath'].map(
        (path) => `${WORKER}.template.spec.containers[0].${path}`,
      ),
    );
  });

  test.each([
    ['cpu', { 'nvidia.com/gpu': 2 }, true],
    ['gpu', { 'nvidia.com/gpu': 2 }, false],
    ['auto', { cpu: 2 }, true],
  ])('nprocPerNode: %s with %j is listed: %s', (nprocPerNode, limits, isListed) => {
    const { warnings } = convert(pytorch({ spec: { nprocPerNode }, container: { resources: { limits } } }));
    expect('spec.nprocPerNode' in warnings).toBe(isListed);
  });

  test('an elastic job keeps its rendezvous, at a fixed size', () => {
    const policy = {
      minReplicas: 3,
      maxReplicas: 5,
      maxRestarts: 4,
      nProcPerNode: 2,
      metrics: [],
      rdzvConf: [{ key: 'a', value: 'b' }],
    };
    const { nodes, warnings } = convert(elastic(policy));
    expect(variablesIn(nodes.template.spec.containers[0], 'j', 0)).toMatchObject({
      PET_NNODES: '3',
      PET_NPROC_PER_NODE: '2',
      PET_RDZV_ENDPOINT: 'j-node-0-0.j:23456',
      PET_MAX_RESTARTS: '4',
      PET_RDZV_CONF: 'a=b',
    });
    expect(Object.keys(warnings)).toEqual(['spec.elasticPolicy.maxReplicas', 'spec.elasticPolicy.metrics']);
  });
});

test('each field in which the Master differs is listed, and either template can be chosen', () => {
  const master = {
    replica: { restartPolicy: 'Never' },
    container: { command: ['python', 'lead.py'], args: ['--save'] },
    others: [{ name: 'board', image: 'b' }],
  };
  const job = pytorch({}, master);
  const byWorker = convert(job);
  expect(byWorker.warnings).toEqual({
    [`${MASTER}.restartPolicy`]: expect.stringContaining('has "Never" where the Worker has "OnFailure"'),
    [`${MASTER}.template.spec.containers[0].args`]: expect.stringContaining(
      '["--save"] where the Worker has nothing',
    ),
    [`${MASTER}.template.spec.containers[0].command[1]`]: expect.stringContaining(
      '["lead.py"] where the Worker has ["train.py"]',
    ),
    [`${MASTER}.template.spec.containers[1]`]: expect.stringContaining('--template master'),
  });
  expect(byWorker.nodes.template.spec?.containers).toHaveLength(1);
  expect(convert(job, { template: 'Master' }).nodes.template.spec).toMatchObject({
    restartPolicy: 'Never',
    containers: [{ args: ['--save'] }, { name: 'board' }],
  });
});

describe('the run policy', () => {
  test('goes to fields and annotations', () => {
    const runPolicy = {
      backoffLimit: 3,
      cleanPodPolicy: 'All',
      ttlSecondsAfterFinished: 0,
      activeDeadlineSeconds: 60,
      suspend: true,
      managedBy: 'kueue.x-k8s.io/multikueue',
    };
    const { job, warnings } = convert(pytorch({ spec: { runPolicy } }));
    expect(job.spec).toMatchObject({
      activeDeadlineSeconds: 60,
      suspend: true,
      managedBy: runPolicy.managedBy,
    });
    expect(job.metadata?.annotations).toEqual({
      'muster/backoff-limit': '3',
      'muster/clean-pod-policy': 'All',
      'muster/ttl-after-finished': '0s',
    });
    expect(warnings).toEqual({});
  });

  test.each([
    ['Never', {}, 'Never', 0, undefined],
    ['Never', { 'muster/restart-scope': 'job' }, 'Never', 3, undefined],
    [
      'Never',
      { [RULES]: '[{action: Restart, exitCodes: [42]}]' },
      'Never',
      3,
      '[{"action":"Restart","exitCodes":[42]},{"action":"Fail"}]',
    ],
    ['ExitCode', {}, 'Never', 3, '[{"action":"Fail","exitCodes":["1-127"]}]'],
    ['Always', {}, 'OnFailure', 3, undefined],
  ])(
    'under %s with %j, the same failures are retried',
    (restartPolicy, annotations, ofPods, limit, rules) => {
      const changes = {
        metadata: { annotations },
        spec: { runPolicy: { backoffLimit: 3 } },
        replica: { restartPolicy },
      };
      const { job, nodes } = convert(jax({ ...changes, pod: { hostIPC: true } }));
      expect(nodes).toMatchObject({ backoffLimit: limit, template: { spec: { restartPolicy: ofPods } } });
      expect(job.metadata?.annotations).toEqual({
        ...annotations,
        'muster/backoff-limit': String(limit),
        [RULES]: rules,
      });
    },
  );

  test('failure rules lose their replica types', () => {
    const rules = [['Master'], ['Worker'], ['Master', 'Worker']].map((replicaTypes, at) => ({
      action: 'Fail',
      exitCodes: [at + 1],
      replicaTypes,
    }));
    const [{ objects, problems } = { objects: [], problems: [] }] = convertManifests(
      manifestsOf(pytorch({ metadata: { annotations: { [RULES]: JSON.stringify(rules) } } })),
    );
    expect(JSON.parse(objects[0]?.metadata?.annotations?.[RULES] ?? '')).toEqual(
      [2, 3].map((code) => ({ action: 'Fail', exitCodes: [code] })),
    );
    expect(problems.map(({ message }) => message.split(':')[0])).toEqual([
      'rule 1 is left out',
      'rule 2 now holds for every pod',
    ]);
  });

  test.each([
    [undefined, undefined, ['']],
    [
      'volcano',
      { scheduler: 'volcano', queue: 'q' },
      ['.minAvailable', '.priorityClass', '.scheduleTimeoutSeconds'],
    ],
    [
      'other',
      { scheduler: 'coscheduling', scheduleTimeoutSeconds: 9 },
      ['.minAvailable', '.queue', '.priorityClass'],
    ],
  ])('under the gang scheduler %s, the PodGroup is %j', (gangScheduler, podGroup, lost) => {
    const schedulingPolicy = {
      minAvailable: 2,
      queue: 'q',
      priorityClass: 'high',
      scheduleTimeoutSeconds: 9,
    };
    const { resolved, nodes, warnings } = convert(pytorch({ spec: { runPolicy: { schedulingPolicy } } }), {
      gangScheduler,
    });
    expect([resolved.podGroup, nodes.template.spec?.schedulerName]).toEqual([podGroup, gangScheduler]);
    expect(Object.keys(warnings)).toEqual(lost.map((field) => `spec.runPolicy.schedulingPolicy${field}`));
  });
});

describe('metadata', () => {
  const labels = { 'kueue.x-k8s.io/queue-name': 'q', 'app.kubernetes.io/instance': 'app' };

  test("a source file keeps its tools' labels", () => {
    expect(convert(pytorch({ metadata: { labels } })).job.metadata).toEqual({ name: 'j', labels });
  });

  test('a stored job loses what the cluster gave it', () => {
    const stored = pytorch({
      metadata: {
        uid: 'u',
        resourceVersion: '1',
        finalizers: ['a/b'],
        labels,
        annotations: { 'muster/record': '{}', 'muster/stall-timeout': '5m' },
      },
      podMetadata: {
        annotations: { 'kueue.x-k8s.io/workload': 'w', 'kueue.x-k8s.io/podset-group-name': 'g' },
      },
      pod: { nodeSelector: { flavor: 'spot' }, schedulingGates: [{ name: 'kueue.x-k8s.io/topology' }] },
    });
    const { job, nodes, warnings } = convert({ ...stored, status: { conditions: [] } });
    expect(job).not.toHaveProperty('status');
    expect(job.metadata).toEqual({
      name: 'j',
      labels: { 'kueue.x-k8s.io/queue-name': 'q' },
      annotations: { 'muster/stall-timeout': '5m' },
    });
    expect(JSON.stringify(nodes.template)).not.toContain('kueue');
    expect(
      Object.keys(warnings)
        .map((path) => path.replace(`${WORKER}.template`, ''))
        .sort(),
    ).toEqual([
      '.metadata.annotations[kueue.x-k8s.io/podset-group-name]',
      '.metadata.annotations[kueue.x-k8s.io/workload]',
      '.spec.nodeSelector',
      '.spec.schedulingGates',
      'metadata.annotations[muster/record]',
      'metadata.finalizers',
      'metadata.labels[app.kubernetes.io/instance]',
    ]);
  });

  test('a name is shortened only if the host names would be too long', () => {
    const name = 'a'.repeat(54);
    const withWorkers = (replicas: number) => convert(pytorch({ metadata: { name }, replica: { replicas } }));
    expect(withWorkers(9)).toMatchObject({
      job: { metadata: { name } },
      warnings: { 'metadata.name': expect.stringContaining('at most 48') },
    });
    expect(withWorkers(10)).toMatchObject({
      job: { metadata: { name: expect.stringMatching(/^a{41}-[0-9a-f]{5}$/) } },
      warnings: { 'metadata.name': expect.stringContaining('is shortened') },
    });
  });

  test('jobs with one generateName get different runtimes', () => {
    const [a, b] = ['a', 'b'].map((image) =>
      convert(jax({ metadata: { name: undefined, generateName: 'run-' }, container: { image } })),
    );
    expect(a?.job.metadata).toMatchObject({ generateName: 'run-' });
    expect(a?.runtime.metadata?.name).not.toBe(b?.runtime.metadata?.name);
  });
});

describe('a file', () => {
  test('keeps its other objects, and lists those that refer to the old job', () => {
    const others = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { a: 'b' } },
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 's' },
        spec: { selector: { 'training.kubeflow.org/job-name': 'j' } },
      },
      {
        apiVersion: 'autoscaling/v2',
        kind: 'HorizontalPodAutoscaler',
        spec: { scaleTargetRef: { kind: 'PyTorchJob', name: 'j' } },
      },
      jobOf('TFJob', {}, { tfReplicaSpecs: { Worker: replica('tensorflow', {}) } }),
    ];
    const conversions = convertManifests(manifestsOf(pytorch(), ...others)).slice(1);
    expect(conversions.flatMap(({ objects }) => objects)).toEqual(others);
    expect(conversions.flatMap(({ problems }) => problems.map(({ path }) => path))).toEqual([
      'spec.selector[training.kubeflow.org/job-name]',
      'spec.scaleTargetRef',
      'kind',
    ]);
  });

  test.each([
    ['two jobs would become one TrainJob', [pytorch(), jax()], 'rename one of them'],
    ['a job has no replica', [jax({ replica: { replicas: 0 } })], 'has no replica'],
  ])('is refused if %s', (_, jobs, message) => {
    expect(convertManifests(manifestsOf(...jobs)).at(-1)).toMatchObject({
      objects: [],
      problems: [{ severity: 'error', message: expect.stringContaining(message) }],
    });
  });
});
