import { describe, expect, test } from '@jest/globals';
import { formatSnapshot, keptLogsName, STEP_LABEL } from '@muster/crd-schema';
import { JobSetLabel, REPLICA_INDEX_LABEL, trainJobSelector } from '@muster/labels';
import { serve } from '../api-server.fixture.ts';

const apiVersion = 'trainer.kubeflow.org/v1alpha1';
const metadataOf = (name, more = {}) => ({
  name,
  namespace: 'lab',
  uid: name,
  resourceVersion: '1',
  ...more,
});
const ownerReferences = [{ apiVersion, kind: 'TrainJob', name: 'j', uid: 'j', controller: true }];

function step(name, { label, container = 'node', parallelism, ...rest } = {}) {
  const containers = [
    { name: 'proxy', image: 'proxy' },
    { name: container, image: 'runtime:1' },
  ];
  const metadata = { labels: label ? { [STEP_LABEL]: label } : {} };
  return { name, ...rest, template: { metadata, spec: { parallelism, template: { spec: { containers } } } } };
}

const runtimeOf = (mlPolicy, ...replicatedJobs) => ({
  apiVersion,
  kind: 'TrainingRuntime',
  metadata: metadataOf('r'),
  spec: { mlPolicy, template: { spec: { replicatedJobs } } },
});

const TORCH = runtimeOf(
  { torch: {} },
  step('model-initializer', { label: 'model-initializer', container: 'model-initializer' }),
  step('node', { label: 'trainer' }),
  step('cache', { replicas: 2, parallelism: 2 }),
);
const MPI = runtimeOf(
  { mpi: { runLauncherAsNode: true } },
  step('node'),
  step('launcher', { label: 'trainer' }),
);

const counts = (name, more) => ({
  name,
  ready: 0,
  succeeded: 0,
  failed: 0,
  active: 0,
  suspended: 0,
  ...more,
});

function jobOf(spec = {}, status = {}) {
  const runtimeRef = { name: 'r', kind: 'TrainingRuntime' };
  return {
    apiVersion,
    kind: 'TrainJob',
    metadata: metadataOf('j'),
    spec: { runtimeRef, trainer: { numNodes: 2 }, ...spec },
    status,
  };
}

function podOf(type, index, { job = 0, labels = {} } = {}) {
  const names = ['proxy', type.endsWith('-initializer') ? type : 'node'];
  return {
    metadata: metadataOf(`j-${type}-${job}-${index}`, {
      ownerReferences,
      labels: {
        ...trainJobSelector('j'),
        [JobSetLabel.replicatedJob]: type,
        [JobSetLabel.completionIndex]: `${index}`,
        ...labels,
      },
    }),
    spec: { nodeName: 'n', containers: names.map((name) => ({ name })) },
    status: {
      phase: 'Running',
      containerStatuses: names.map((name) => ({ name, restartCount: 0, state: { running: {} } })),
    },
  };
}

/** The job has a snapshot of `runtime`, and the live one is `live`. */
async function cluster({
  job = jobOf(),
  runtime = TORCH,
  live = runtime,
  pods = [],
  logs = {},
  kept = {},
} = {}) {
  const configmaps = runtime
    ? [
        {
          metadata: metadataOf('j-runtime-snapshot', { ownerReferences }),
          data: { runtime: formatSnapshot(runtime) },
        },
      ]
    : [];
  configmaps.push({ metadata: metadataOf(keptLogsName(job.metadata), { ownerReferences }), data: kept });
  const server = await serve(
    { trainjobs: [job], configmaps, trainingruntimes: live ? [live] : [], pods, events: [] },
    logs,
  );
  return { ...server, run: (line) => server.muster(...line.split(' ')).ended };
}

test('get prints and sorts by the stored object, and suspend writes its own field', async () => {
  const { run, patches } = await cluster();
  expect(JSON.parse((await run('get j -o json')).out)).toEqual(jobOf());
  expect(await run('get trainjobs -o name --sort-by .spec.trainer.numNodes')).toMatchObject({
    out: 'trainjob.trainer.kubeflow.org/j\n',
  });
  await run('suspend j');
  expect(patches).toEqual([{ metadata: { uid: 'j' }, spec: { suspend: true } }]);
});

test('a finished initializer is not counted among the replicas that should be ready', async () => {
  const job = jobOf({}, { jobsStatus: [counts('model-initializer', { succeeded: 1 })] });
  const { run } = await cluster({ job });
  expect(JSON.parse((await run('status j -o json')).out)).toMatchObject({
    wanted: 6,
    runtime: 'TrainingRuntime r',
  });
});

test('describe shows the pods as the runtime and the job make them, and no run policy', async () => {
  const { run } = await cluster({
    job: jobOf({ trainer: { numNodes: 2, image: 'mine:2' }, activeDeadlineSeconds: 60 }),
  });
  const { out } = await run('describe j');
  expect(out).toMatch(/node: 2 replicas[^]*Image +mine:2[^]*PET_NNODES=2[^]*activeDeadlineSeconds +60/);
  expect(out).not.toMatch(/Run policy|replicaSpecs|resolved/);
});

describe('exec', () => {
  const lastOfCache = podOf('cache', 1, { job: 1, labels: { [REPLICA_INDEX_LABEL]: '3' } });
  const pods = [
    podOf('model-initializer', 0),
    podOf('node', 0),
    podOf('node', 1),
    podOf('launcher', 0),
    lastOfCache,
  ];
  test.each([
    ['j', TORCH, 'j-node-0-0', 'node'],
    ['j --index 1', TORCH, 'j-node-0-1', 'node'],
    ['j --type model-initializer', TORCH, 'j-model-initializer-0-0', 'model-initializer'],
    ['j --type cache --index 3', TORCH, 'j-cache-1-1', 'node'],
    ['j-cache-1-1', TORCH, 'j-cache-1-1', 'node'],
    ['j', MPI, 'j-launcher-0-0', 'node'],
    ['j --rank 1', MPI, 'j-node-0-0', 'node'],
  ])('%s finds its pod and main container (%#)', async (line, runtime, pod, container) => {
    const { run, kubectlCalls } = await cluster({ runtime, pods });
    expect(await run(`exec ${line} -- true`)).toMatchObject({ code: 0, err: '' });
    expect(kubectlCalls[0].slice(1, 3)).toEqual([pod, `--container=${container}`]);
  });
});

test("logs reads a step, and knows a pod that is gone for the job's", async () => {
  const job = jobOf({}, { jobsStatus: ['model-initializer', 'node', 'cache'].map((name) => counts(name)) });
  const logs = { 'j-model-initializer-0-0': '2026-03-01T10:00:00Z downloading\n' };
  const { run, logQueries } = await cluster({ job, pods: [podOf('model-initializer', 0)], logs });
  expect((await run('logs j --type model-initializer')).out).toMatch(/model-initializer-0.* downloading\n$/);
  expect(logQueries[0].get('container')).toBe('model-initializer');
  expect((await run('logs j-cache-1-0')).err).toMatch(
    /trainjob\/j is \w+, and its pod j-cache-1-0 does not exist/,
  );
});

test("logs --attempt reads a step's kept log, and a step with no pods points to why", async () => {
  const kept = { 'attempt-1.model-initializer-0.log': '2026-03-01T10:00:00Z no such model\n' };
  const { run } = await cluster({ kept });
  expect((await run('logs j --attempt 1')).out).toMatch(/model-initializer-0.* no such model\n$/);
  expect(await run('logs j --type node')).toMatchObject({
    code: 4,
    err: expect.stringContaining('muster why -n lab trainjob/j'),
  });
});

test.each([
  ['', 'Complete', 0],
  ['--for complete ', 'Complete', 0],
  ['--for=condition=Complete ', 'Complete', 0],
  ['--for=condition=Succeeded ', 'Complete', 0],
  ['--for=condition=Complete ', 'Failed', 2],
])('wait %sfor a job that becomes %s exits with %i', async (flag, type, code) => {
  const { run, notify } = await cluster();
  const waiting = run(`wait ${flag}j`);
  await notify('trainjobs', jobOf({}, { conditions: [{ type, status: 'True', reason: 'R', message: 'm' }] }));
  expect(await waiting).toMatchObject({ code, err: expect.not.stringContaining('never sets') });
});

describe('rerun', () => {
  const copyOf = async (flags, objects) => {
    const { out, ...rest } = await (await cluster(objects)).run(`rerun j --dry-run -o json ${flags}`.trim());
    return { copy: out && JSON.parse(out), ...rest };
  };

  test("changes spec.trainer, and drops suspend and Kueue's patch", async () => {
    const runtimePatches = [
      { manager: 'kueue.x-k8s.io/manager' },
      { manager: 'example.com/team', time: '2026-03-01T10:00:00Z' },
    ];
    const { copy } = await copyOf('--image mine:3 --env LR=1 --replicas node=4', {
      job: jobOf({ suspend: true, runtimePatches }),
    });
    expect(copy).toEqual({
      apiVersion,
      kind: 'TrainJob',
      metadata: { name: 'j-rerun-1', namespace: 'lab' },
      spec: {
        runtimeRef: { name: 'r', kind: 'TrainingRuntime' },
        trainer: { numNodes: 4, image: 'mine:3', env: [{ name: 'LR', value: '1' }] },
        runtimePatches: [{ manager: 'example.com/team' }],
      },
    });
  });

  test("shortens the name so that the longest step's hostname fits", async () => {
    const job = { ...jobOf(), metadata: metadataOf('j'.repeat(41)) };
    const { out } = await (await cluster({ job })).run(`rerun ${job.metadata.name} --dry-run -o name`);
    expect(out).toBe(`trainjob/${'j'.repeat(33)}-rerun-1\n`);
  });

  test.each([
    ['--image proxy=other', 'change any other in its runtime'],
    ['--replicas worker=2', 'write node=2'],
    ['--replicas node=0', '--replicas node=0: spec.trainer.numNodes'],
    ['--env PET_NNODES=1', 'spec.trainer.env'],
    ['--env DEBUG-', 'spec.trainer.env has no such variable'],
  ])('refuses %s', async (flags, message) => {
    expect(await copyOf(flags)).toMatchObject({ code: 1, err: expect.stringContaining(message) });
  });

  test('needs the live runtime, and says if that has been edited', async () => {
    expect(await copyOf('', { live: null })).toMatchObject({
      code: 1,
      err: expect.stringContaining('TrainingRuntime r, does not exist'),
    });
    const live = { ...TORCH, metadata: metadataOf('r', { generation: 2 }) };
    expect(await copyOf('', { live })).toMatchObject({
      code: 0,
      err: expect.stringContaining('has been edited'),
    });
  });
});
