import { describe, expect, it } from '@jest/globals';
import { formatFieldErrors, missingRuntimeError, validateTrainJob } from '../index.ts';
import {
  corruptions,
  jobOf,
  mpiRuntime,
  patchOf,
  replicated,
  runtimeOf,
  trainer,
} from './trainjobs.fixture.ts';

const PATCH = 'spec.runtimePatches[0].trainingRuntimeSpec.template.spec.replicatedJobs[0]';
const POD = `${PATCH}.template.spec.template.spec`;

const torch = runtimeOf();
const pathsOf = (fields, runtime = torch, options = {}) =>
  validateTrainJob(jobOf(fields), { runtime, ...options }).errors.map(({ path }) => path);
const patched = (pod, options = {}) => ({ runtimePatches: [patchOf(pod, options)] });
const withEnv = (name) => ({ trainer: { env: [{ name: 'A' }, { name }] } });
const mount = (name) => ({ volumeMounts: [{ name, mountPath: '/data' }] });
const withInitializer = (container = {}) =>
  runtimeOf({ jobs: [replicated('model-initializer', { step: 'model-initializer', container }), trainer()] });
const withClaim = runtimeOf({
  jobSet: { volumeClaimPolicies: [{ templates: [{ metadata: { name: 'data' } }] }] },
});
const withCoordinator = (podIndex) =>
  runtimeOf({ jobSet: { coordinator: { replicatedJob: 'node', podIndex } } });
const nameOf = (length) => ({ metadata: { name: 'a'.repeat(length) } });
const annotated = (annotations) => ({ metadata: { annotations } });

it.each([
  ['a name whose hostnames just fit', { ...nameOf(54), trainer: { numNodes: 10 } }, torch],
  [
    "a variable of another policy, or one of JAX's",
    withEnv('JAX_NUM_PROCESSES'),
    runtimeOf({ mlPolicy: { jax: {} } }),
  ],
  [
    'an image that only the job has',
    { trainer: { image: 'b' } },
    runtimeOf({ jobs: [trainer({ container: { image: undefined } })] }),
  ],
  ['an initializer with its volume', { initializer: { model: {} } }, withInitializer(mount('initializer'))],
  [
    'an initializer whose volume comes from a patch',
    {
      initializer: { model: {} },
      ...patched(
        { containers: [{ name: 'model-initializer', ...mount('initializer') }] },
        { name: 'model-initializer' },
      ),
    },
    withInitializer(),
  ],
  ['a claim that a patch mounts', patched({ containers: [{ name: 'node', ...mount('data') }] }), withClaim],
  [
    "Kueue's patch for a replicated job that only the live runtime has",
    patched({}, { name: 'a', manager: 'kueue.x-k8s.io/manager' }),
    torch,
  ],
  [
    'the annotations that stand for a runPolicy, and a record',
    annotated({
      'muster/backoff-limit': '2',
      'muster/ttl-after-finished': '1h',
      'muster/restart-requested': 'a',
      'muster/record': '{}',
    }),
    torch,
  ],
])('accepts %s', (_, fields, runtime) => expect(pathsOf(fields, runtime)).toEqual([]));

it.each([
  ['no runtimeRef', { runtimeRef: undefined }, torch, 'spec.runtimeRef'],
  ['another kind of runtime', { runtimeRef: { name: 'a', kind: 'Job' } }, torch, 'spec.runtimeRef.kind'],
  ['a name that is no DNS label', { metadata: { name: '1a' } }, torch, 'metadata.name'],
  [
    'a name that leaves no room for the last index',
    { ...nameOf(54), trainer: { numNodes: 11 } },
    torch,
    'metadata.name',
  ],
  ["a name that leaves no room for the coordinator's label", nameOf(27), withCoordinator(0), 'metadata.name'],
  [
    'too few nodes for the coordinator',
    { trainer: { numNodes: 2 } },
    withCoordinator(2),
    'spec.trainer.numNodes',
  ],
  ['too many nodes', { trainer: { numNodes: 20_001 } }, torch, 'spec.trainer.numNodes'],
  [
    'no image at all',
    {},
    runtimeOf({ jobs: [trainer({ container: { image: undefined } })] }),
    'spec.trainer.image',
  ],
  ["a variable of torch's", withEnv('PET_NNODES'), torch, 'spec.trainer.env[1].name'],
  ["a variable of MPI's", withEnv('OMPI_MCA_plm_rsh_args'), mpiRuntime(), 'spec.trainer.env[1].name'],
  [
    "a variable of XGBoost's",
    withEnv('DMLC_TASK_ID'),
    runtimeOf({ mlPolicy: { xgboost: {} } }),
    'spec.trainer.env[1].name',
  ],
  [
    'two MPI nodes with no launcher',
    { trainer: { numNodes: 2 } },
    runtimeOf({ mlPolicy: { mpi: { runLauncherAsNode: true } } }),
    'spec.trainer.numNodes',
  ],
  [
    'an initializer that the runtime lacks',
    { initializer: { dataset: {} } },
    withInitializer(),
    'spec.initializer.dataset',
  ],
  [
    'an initializer without a volume',
    { initializer: { model: {} } },
    withInitializer(),
    'spec.initializer.model',
  ],
  ['a patch for an unknown replicated job', patched({}, { name: 'a' }), torch, `${PATCH}.name`],
  [
    'a patch for an unknown container',
    patched({ containers: [{ name: 'a' }] }),
    torch,
    `${POD}.containers[0].name`,
  ],
  [
    'a patch that takes a container for an init container',
    patched({ initContainers: [{ name: 'node' }] }),
    torch,
    `${POD}.initContainers[0].name`,
  ],
  [
    "a patch of the trainer's variables",
    patched({ containers: [{ name: 'node', env: [{ name: 'A' }] }] }),
    torch,
    `${POD}.containers[0].env`,
  ],
  ['a claim that nothing mounts', {}, withClaim, 'spec.runtimeRef'],
  [
    'a patched volume named as a claim',
    patched({ volumes: [{ name: 'data' }], containers: [{ name: 'node', ...mount('data') }] }),
    withClaim,
    `${POD}.volumes[0].name`,
  ],
  [
    'exclusive placement by a patch',
    {
      runtimePatches: [
        {
          manager: 'a.b/c',
          trainingRuntimeSpec: { template: annotated({ 'alpha.jobset.sigs.k8s.io/a': '' }) },
        },
      ],
    },
    torch,
    'spec.runtimePatches[0].trainingRuntimeSpec.template.metadata.annotations[alpha.jobset.sigs.k8s.io/a]',
  ],
  [
    'an unknown annotation',
    annotated({ 'muster/retries': '2' }),
    torch,
    'metadata.annotations[muster/retries]',
  ],
  [
    'a failure rule for an unknown replicated job',
    annotated({ 'muster/failure-rules': '[{action: Fail, replicaTypes: [worker]}]' }),
    torch,
    'metadata.annotations[muster/failure-rules]',
  ],
])('refuses %s, but lets such a job be suspended', (_, fields, runtime, path) => {
  expect(pathsOf(fields, runtime)).toEqual([path]);
  expect(pathsOf({ ...fields, suspend: true }, runtime, { previous: jobOf(fields) })).toEqual([]);
});

it('gives the field, the choices and the fix', () => {
  const job = jobOf({
    ...patched({ containers: [{ name: 'main' }] }),
    trainer: { env: [{ name: 'PET_NNODES' }] },
  });
  expect(validateTrainJob(job, { runtime: torch }).errors.map(({ message }) => message)).toEqual([
    "PET_NNODES is set by the runtime's torch policy; use spec.trainer.numNodes",
    'a patch cannot add a container, and "main" is not among the containers of "node" in ClusterTrainingRuntime "torch"; it has node',
  ]);
  expect(
    formatFieldErrors([missingRuntimeError(jobOf({ runtimeRef: { name: 'a', kind: 'TrainingRuntime' } }))]),
  ).toBe(
    `spec.runtimeRef.name: there is no TrainingRuntime "a" in the job's namespace; create it, or name one from "kubectl get trainingruntimes"`,
  );
});

describe('torchtune', () => {
  const QLORA = ['model.quantize_base=True'];
  const gpus = (count) => ({ resourcesPerNode: { limits: { 'nvidia.com/gpu': count } } });
  it.each([
    ['llama3.2-1b', {}, []],
    ['llama3.3-70b', { numNodes: 2 }, []],
    ['llama3.3-70b', { args: QLORA, ...gpus(2) }, []],
    ['llama3.2-3b', { args: QLORA, ...gpus(1) }, []],
    ['qwen2.5-1.5b', { args: [...QLORA, 'model.use_dora=true'] }, []],
    ['gemma-2b', {}, ['spec.runtimeRef.name']],
    ['llama3.2-1b', { numNodes: 2 }, ['spec.trainer.numNodes']],
    ['llama3.3-70b', { numNodes: 2, args: ['model.lora_attn_modules=[q_proj]'] }, ['spec.trainer.numNodes']],
    ['llama3.2-3b', { args: QLORA, ...gpus(2) }, ['spec.trainer.numProcPerNode']],
    ['qwen2.5-1.5b', { args: QLORA, ...gpus(1) }, ['spec.trainer.args']],
    ['llama3.2-1b', { args: ['epochs=1', 'output_dir=/a'] }, ['spec.trainer.args[1]']],
  ])('with %s and %j', (model, fields, paths) =>
    expect(
      pathsOf({
        runtimeRef: { name: `torchtune-${model}` },
        trainer: { command: ['tune', 'run'], ...fields },
      }),
    ).toEqual(paths),
  );
});

describe('an update', () => {
  const zone = (zone, suspend) => ({ ...patched({ nodeSelector: { zone } }), suspend });
  const stored = (fields, active) => ({
    previous: { ...jobOf(fields), status: { jobsStatus: [{ name: 'node', active }] } },
  });

  it('changes a patch only once no pod is active', () => {
    expect(pathsOf(zone('b', true), torch, stored(zone('a', true), 0))).toEqual([]);
    expect(pathsOf(zone('b', true), torch, stored(zone('a', true), 1))).toEqual(['spec.runtimePatches']);
    expect(pathsOf(zone('b', false), torch, stored(zone('a', false), 1))).toEqual(['spec.runtimePatches']);
  });

  it('may suspend an active job while it respells the patches', () => {
    const volume = (sizeLimit, suspend) => ({
      ...patched({ volumes: [{ name: 'a', emptyDir: { sizeLimit } }] }),
      suspend,
    });
    expect(pathsOf(volume('1Gi', true), torch, stored(volume('1024Mi', false), 1))).toEqual([]);
    expect(pathsOf(volume('2Gi', true), torch, stored(volume('1024Mi', true), 0))).toEqual([
      `${POD}.volumes`,
    ]);
  });

  it('may not change the amount of any resource', () => {
    const limit = (amount) => ({ trainer: { resourcesPerNode: { limits: { 'example.com/nic': amount } } } });
    expect(pathsOf(limit(2), torch, stored(limit(1), 0))).toEqual(['spec.trainer.resourcesPerNode.limits']);
  });
});

it.each([
  [{ trainer: { image: 'b' } }, mpiRuntime(), 'only the launcher gets it'],
  [{}, mpiRuntime({}, 3), 'gets 3 launchers'],
  [{ trainer: { resourcesPerNode: {} } }, runtimeOf({ mlPolicy: undefined }), 'has no mlPolicy'],
  [{ trainer: {} }, runtimeOf({ jobs: [replicated('node')] }), 'sets no container'],
  [
    {},
    runtimeOf({ metadata: { labels: { 'trainer.kubeflow.org/support': 'deprecated' } } }),
    'is deprecated',
  ],
  [annotated({ 'muster/success-policy': 'all-replicas' }), torch, 'no effect on a TrainJob'],
])('warns (%#)', (fields, runtime, words) =>
  expect(validateTrainJob(jobOf(fields), { runtime })).toEqual({
    errors: [],
    warnings: [expect.stringContaining(words)],
  }),
);

it("finds what would get a pod refused once it is merged with the runtime's, but not in a stored job", () => {
  const runtime = runtimeOf({
    jobs: [trainer({ container: { resources: { limits: { cpu: 1 } } }, pod: { volumes: [{ name: 'a' }] } })],
  });
  const volumeMounts = ['a', 'b'].map((name) => ({ name, mountPath: `/${name}` }));
  const job = jobOf({
    trainer: { resourcesPerNode: { requests: { cpu: 2 } } },
    ...patched({ containers: [{ name: 'node', volumeMounts }] }),
  });
  expect(validateTrainJob(job, { runtime }).podErrors.map(({ path }) => path)).toEqual([
    'spec.trainer.resourcesPerNode.requests[cpu]',
    `${POD}.containers[0].volumeMounts[1].name`,
  ]);
  expect(validateTrainJob(job, { runtime, stored: true })).toEqual({ errors: [], warnings: [] });
});

it('never throws, whichever field of a job is missing or of another type', () => {
  const job = jobOf({
    trainer: {
      command: ['tune', 'run'],
      args: ['a'],
      env: [{ name: 'A' }],
      resourcesPerNode: { limits: { cpu: 1 }, claims: [{ name: 'a' }] },
    },
    runtimeRef: { name: 'torchtune-llama3.2-1b' },
    initializer: { model: { env: [{ name: 'A' }] } },
    ...patched({ volumes: [{ name: 'a' }], containers: [{ name: 'node', ...mount('a') }] }),
  });
  const runtime = withInitializer(mount('initializer'));
  expect(validateTrainJob(job, { runtime }).errors).toEqual([]);
  const all = [null, 7, ...corruptions(job)];
  const refused = all.filter((each) => {
    validateTrainJob(job, { runtime, previous: each });
    return validateTrainJob(each, { runtime, previous: job }).errors.length > 0;
  });
  expect(refused.length).toBeGreaterThan(all.length / 2);
});
