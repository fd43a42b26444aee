import { describe, expect, test } from '@jest/globals';
import {
  envLines,
  firstContainer,
  INDEX,
  podOf,
  replicated,
  resolve,
  trainerStep,
} from '../resolve.fixture.ts';

const env = (...names: string[]) => names.map((name) => ({ name, value: 'job' }));
const withContainer = (container: object) => ({ replicatedJobs: [trainerStep({ container })] });
const ofRuntime = withContainer({
  env: [
    { name: 'A', value: 'runtime' },
    { name: 'B', value: 'runtime' },
  ],
});
const trainer = { numNodes: 3, env: env('C', 'A') };
const gpus = (count: number) => ({ limits: { 'nvidia.com/gpu': count } });

test('a plain trainer gets only the variables of the job, each in the place of the one that it replaces', () => {
  const container = firstContainer(resolve({ trainer }, {}, ofRuntime));
  expect(envLines(container)).toEqual(['A=job', 'B=runtime', 'C=job']);
  expect(container?.ports).toBeUndefined();
});

test("JAX's variables come before the job's, which may replace them", () => {
  const own = { numNodes: 3, env: env('C', 'JAX_NUM_PROCESSES') };
  expect(envLines(firstContainer(resolve({ trainer: own }, { mlPolicy: { jax: {} } })))).toEqual([
    'JAX_NUM_PROCESSES=job',
    `JAX_PROCESS_ID=${INDEX}`,
    'JAX_COORDINATOR_ADDRESS=j-node-0-0.j:29500',
    'C=job',
  ]);
});

test.each([
  [undefined, 3],
  [gpus(4), 12],
])('XGBoost has a worker for each GPU, or else for each node: %j', (resourcesPerNode, workers) => {
  const resolved = resolve({ trainer: { numNodes: 3, resourcesPerNode } }, { mlPolicy: { xgboost: {} } });
  expect(envLines(firstContainer(resolved))).toEqual([
    'DMLC_TRACKER_URI=j-node-0-0.j',
    'DMLC_TRACKER_PORT=29500',
    `DMLC_TASK_ID=${INDEX}`,
    `DMLC_NUM_WORKER=${workers}`,
  ]);
});

describe.each([
  ['torch', 'PET_NNODES=2', 'PET_MASTER_ADDR=j-rank-0-0.net'],
  ['jax', 'JAX_NUM_PROCESSES=2', 'JAX_COORDINATOR_ADDRESS=j-rank-0-0.net:29500'],
  ['xgboost', 'DMLC_NUM_WORKER=2', 'DMLC_TRACKER_URI=j-rank-0-0.net'],
])('%s', (framework, size, address) => {
  const runtime = { mlPolicy: { numNodes: 2, [framework]: {} } };

  test('is set up for a job that has no trainer', () => {
    expect(envLines(firstContainer(resolve({}, runtime)))).toContain(size);
  });

  test("gets the first node's real address", () => {
    const jobSet = {
      network: { subdomain: 'net' },
      replicatedJobs: [replicated('rank', { step: 'trainer' })],
    };
    expect(envLines(firstContainer(resolve({}, runtime, jobSet), 'rank'))).toContain(address);
  });

  test.each([
    [[{ containerPort: 80 }], [{ containerPort: 80 }, { containerPort: 29500 }]],
    [[{ name: 'own', containerPort: 29500 }], [{ name: 'own', containerPort: 29500 }]],
  ])('keeps the ports %j', (ports, expected) => {
    expect(firstContainer(resolve({}, runtime, withContainer({ ports })))?.ports).toEqual(expected);
  });
});

describe('torch', () => {
  const runtime = { mlPolicy: { torch: {} } };
  const five = [
    'PET_NNODES=3',
    'PET_NPROC_PER_NODE=1',
    `PET_NODE_RANK=${INDEX}`,
    'PET_MASTER_ADDR=j-node-0-0.j',
    'PET_MASTER_PORT=29500',
  ];

  test("sets its variables after the job's", () => {
    const container = firstContainer(resolve({ trainer }, runtime, ofRuntime));
    expect(envLines(container)).toEqual(['A=job', 'B=runtime', 'C=job', ...five]);
  });

  test.each([
    ['the number that the job gives', {}, { numProcPerNode: 5, resourcesPerNode: gpus(2) }, 5],
    ['auto with a GPU', {}, { resourcesPerNode: gpus(1) }, 'auto'],
    ["auto with the runtime's GPUs", gpus(2), { resourcesPerNode: { limits: { memory: '1Gi' } } }, 'auto'],
    ['the CPU request, rounded up', { requests: { cpu: '2100m' }, limits: { cpu: 8 } }, {}, 3],
    ['the CPU limit', { requests: { cpu: 0 }, limits: { cpu: 8 } }, {}, 8],
    [
      'the CPUs, if the job takes the GPUs away',
      { limits: { cpu: 2, 'nvidia.com/gpu': 1 } },
      { resourcesPerNode: gpus(0) },
      2,
    ],
  ])('the number of processes is %s', (_, resources, own, expected) => {
    const container = firstContainer(resolve({ trainer: own }, runtime, withContainer({ resources })));
    expect(envLines(container)).toContain(`PET_NPROC_PER_NODE=${expected}`);
  });

  test('gives its variables to the containers that envInjection names, and to no other', () => {
    const targets = [
      { jobName: 'node', containerNames: ['check'] },
      { jobName: 'other', containerNames: ['side'] },
    ];
    const replicatedJobs = [
      trainerStep({ pod: { initContainers: [{ name: 'check' }, { name: 'side' }] } }),
      replicated('other', { container: { name: 'side' } }),
    ];
    const resolved = resolve(
      { trainer },
      { mlPolicy: { torch: { envInjection: { targets } } } },
      { replicatedJobs },
    );
    expect(podOf(resolved)?.initContainers?.map(envLines)).toEqual([five, []]);
    expect(envLines(firstContainer(resolved, 'other'))).toEqual(five);
  });
});

describe('torchtune', () => {
  const command = ['tune', 'run', 'recipe', 'epochs=1', 'output_dir=/out', 'tokenizer.path=/model/t'];
  const tune = (own: object, name = 'torchtune-llama3.2-1b') =>
    firstContainer(
      resolve(
        { runtimeRef: { name }, trainer: { command: ['tune', 'run'], ...own } },
        { mlPolicy: { torch: {} } },
        withContainer({ command, resources: gpus(2) }),
      ),
    );
  const RENDEZVOUS = '--rdzv_endpoint=j-node-0-0.j:29500';
  const [lora, qlora, dora] = [
    'model.lora_attn_modules=[q]',
    'model.quantize_base=True',
    'model.use_dora=true',
  ];

  test.each([
    [{}, `${RENDEZVOUS} full_finetune_distributed --config llama3_2/1B_full`],
    [{ numProcPerNode: 1 }, 'full_finetune_single_device --config llama3_2/1B_full_single_device'],
    [{ args: [lora] }, `${RENDEZVOUS} lora_finetune_distributed --config llama3_2/1B_lora`],
    [
      { args: [lora, qlora], resourcesPerNode: gpus(1) },
      'lora_finetune_single_device --config llama3_2/1B_qlora_single_device',
    ],
    [
      { args: [lora, qlora, dora], numProcPerNode: 1 },
      'lora_finetune_single_device --config llama3_2/1B_lora_single_device',
    ],
    [
      { args: ['model.quantize_base=false'], resourcesPerNode: { limits: { memory: '1Gi' } } },
      `${RENDEZVOUS} full_finetune_distributed --config llama3_2/1B_full`,
    ],
  ])('chooses the recipe for %j', (own, expected) => {
    expect(tune(own)?.command?.join(' ')).toBe(
      `tune run ${expected} output_dir=/out tokenizer.path=/model/t`,
    );
  });

  test("on several nodes gets the first one's address as an argument only", () => {
    const container = tune({ numNodes: 2, args: ['epochs=2'] }, 'torchtune-llama3.3-70b');
    expect(container?.command?.slice(2, 6)).toEqual([
      RENDEZVOUS,
      'full_finetune_distributed',
      '--config',
      'llama3_3/70B_full_multinode',
    ]);
    expect(container?.args).toEqual(['epochs=2']);
    expect(envLines(container)).toEqual([
      'PET_NNODES=2',
      'PET_NPROC_PER_NODE=auto',
      `PET_NODE_RANK=${INDEX}`,
    ]);
  });

  test('leaves a longer command as it is', () => {
    expect(tune({ command: ['tune', 'run', 'own'] })?.command).toEqual(['tune', 'run', 'own']);
  });
});

describe('MPI', () => {
  const replicatedJobs = [replicated('node'), replicated('launcher', { step: 'trainer' })];
  const mpi = (own: object, policy: object = {}, numNodes = 1) =>
    resolve({ trainer: own }, { mlPolicy: { numNodes, mpi: policy } }, { replicatedJobs });

  test("mounts the keys in both, and the hostfile in the launcher, which alone gets Open MPI's variables", () => {
    const resolved = mpi({ numNodes: 2, env: env('A') }, { sshAuthMountPath: '/home/u/.ssh' });
    const keys = { name: 'mpi-ssh-auth', mountPath: '/home/u/.ssh' };
    expect(firstContainer(resolved)).toEqual({ name: 'node', image: 'runtime:1', volumeMounts: [keys] });
    expect(firstContainer(resolved, 'launcher')?.volumeMounts).toEqual([
      keys,
      { name: 'mpi-hostfile', mountPath: '/etc/mpi' },
    ]);
    expect(podOf(resolved, 'launcher')?.volumes).toMatchObject([
      { name: 'mpi-ssh-auth', secret: { secretName: 'j-mpi-ssh-auth' } },
      { name: 'mpi-hostfile', configMap: { name: 'j-mpi-hostfile' } },
    ]);
    expect(envLines(firstContainer(resolved, 'launcher'))).toEqual([
      'OMPI_MCA_orte_default_hostfile=/etc/mpi/hostfile',
      'OMPI_MCA_orte_keep_fqdn_hostnames=true',
      'OMPI_MCA_orte_set_default_slots=1',
      'OMPI_MCA_plm_rsh_args=-o ConnectionAttempts=10',
      'A=job',
    ]);
    expect(resolved.mpi).toEqual({
      secretName: 'j-mpi-ssh-auth',
      configMapName: 'j-mpi-hostfile',
      launcher: 'j-launcher-0-0',
      hostfile: 'j-node-0-0.j slots=1\nj-node-0-1.j slots=1\n',
    });
  });

  test("a launcher that is a node shares the job's variables and resources with the nodes, but not its image", () => {
    const own = { numNodes: 2, image: 'job:1', env: env('A'), resourcesPerNode: gpus(4) };
    const resolved = mpi(own, { runLauncherAsNode: true });
    expect(firstContainer(resolved)).toMatchObject({ image: 'runtime:1', env: env('A'), resources: gpus(4) });
    expect(firstContainer(resolved, 'launcher')).toMatchObject({ image: 'job:1', resources: gpus(4) });
    expect(resolved.mpi?.hostfile).toBe('j-node-0-0.j slots=4\nj-launcher-0-0.j slots=4\n');
  });

  test.each([
    [{ numProcPerNode: 3, resourcesPerNode: gpus(4) }, 2, 3],
    [{ resourcesPerNode: gpus(4) }, 2, 2],
    [{ resourcesPerNode: gpus(4) }, 1, 4],
  ])('with %j and %i in the runtime, a host has %i slots', (own, numProcPerNode, slots) => {
    expect(mpi(own, { numProcPerNode }).mpi?.hostfile).toBe(`j-node-0-0.j slots=${slots}\n`);
  });

  test("the runtime's numNodes multiplies the launcher, as Kueue counts it", () => {
    expect(mpi({ numNodes: 3 }, {}, 2).replicatedJobs.map(({ podsPerJob }) => podsPerJob)).toEqual([3, 2]);
  });

  test('a job that is far too large still resolves, so that it can be refused for its size', () => {
    expect(mpi({ numNodes: 2 ** 31 - 1 }).replicatedJobs[0]?.podsPerJob).toBe(2 ** 31 - 1);
  });
});
