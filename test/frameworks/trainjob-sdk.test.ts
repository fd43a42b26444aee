import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from '@jest/globals';
import { eventually, installTrainerSdk, run } from '@muster/local-cluster';
import { IN_PLACE } from './in-place.fixture.ts';
import { examplePath } from './node.fixture.ts';
import { ends, podUids, readTrainJob, resultsIn, useTrainJobs } from './trainjobs.fixture.ts';

const env = useTrainJobs(['pytorch/pytorch']);
const CALLS = fileURLToPath(new URL('trainjob-sdk.py', import.meta.url));

let program: string;
beforeAll(async () => {
  program = await installTrainerSdk();
});

// The SDK reads a kubeconfig as soon as it is imported, so it is shown no other.
const python = (...args: string[]) =>
  run([program, '-I', '-B', ...args], { env: { KUBECONFIG: env.node.kubeconfig, HOME: env.node.directory } });
const sdk = async (method: string, args: object = {}) =>
  JSON.parse(await python(CALLS, method, JSON.stringify(args)));

const inRank1 = (name: string, ...command: string[]) =>
  env.node.kubectl(['exec', `${name}-node-0-1`, '--container=node', '--', ...command]);

/** Waits until rank 1 has stopped in the middle of training, and resolves to its process id. */
const rank1Waits = (name: string) =>
  eventually(
    'rank 1 to wait',
    async () => {
      const log = await env.node.kubectl(['logs', `${name}-node-0-1`, '--container=node']);
      const [, pid] = /process (\d+) waits/.exec(log) ?? [];
      if (!pid) throw new Error(`Its log is: ${log}`);
      return pid;
    },
    180_000,
  );

async function resultsFromSdk(name: string): Promise<string[]> {
  const logs = await Promise.all(['node-0', 'node-1'].map((step) => sdk('get_job_logs', { name, step })));
  return resultsIn(logs.flat().join('\n'));
}

const slopes = (attempt: number) =>
  [0, 1].map((rank) => `rank ${rank} of 2 in attempt ${attempt}: slope 3.000`);

test('the example trains on two nodes, which end with the same weights', async () => {
  const output = await python(examplePath('trainjob-sdk.py'));
  const [, weights] = /node-0 \| rank 0 of 2 ends with weight sum (\S+)/.exec(output) ?? [];
  expect(output).toContain(`node-1 | rank 1 of 2 ends with weight sum ${weights}`);
  const losses = [...output.matchAll(/rank 0 step +\d+ loss (\S+)/g)].map(([, loss]) => Number(loss));
  expect(losses.at(-1)).toBeLessThan((losses[0] ?? 0) / 10);
  expect(output).toMatch(/The TrainJob \w+ is Complete\n$/);
});

test('the SDK lists, follows, reads and deletes a job', async () => {
  const name = 'followed';
  const steps = (status: string) =>
    [0, 1].map((index) => ({ name: `node-${index}`, status, pod_name: `${name}-node-0-${index}` }));
  expect(await sdk('list_runtimes')).toEqual(
    expect.arrayContaining(
      ['torch', 'jax', 'xgboost', 'deepspeed'].map((each) =>
        expect.objectContaining({ name: `${each}-distributed` }),
      ),
    ),
  );

  expect(await sdk('train', { name })).toBe(name);
  await sdk('wait_for_job_status', { name, status: 'Running' });
  await rank1Waits(name);
  expect(await sdk('get_job', { name })).toMatchObject({
    status: 'Running',
    num_nodes: 2,
    steps: steps('Running'),
  });
  expect(await sdk('list_jobs')).toMatchObject([
    { name, status: 'Running', runtime: { name: 'torch-distributed' } },
  ]);

  await inRank1(name, 'touch', '/tmp/go');
  await sdk('wait_for_job_status', { name, status: 'Complete' });
  expect(await sdk('get_job', { name })).toMatchObject({ status: 'Complete', steps: steps('Succeeded') });
  expect(await resultsFromSdk(name)).toEqual(slopes(1));
  expect(await sdk('get_job_events', { name })).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ involved_object_kind: 'TrainJob', reason: 'SuccessfulCreatePod' }),
      expect.objectContaining({ involved_object_name: `${name}-node-0-1`, reason: 'Started' }),
    ]),
  );

  await sdk('delete_job', { name });
  expect(await sdk('list_jobs')).toEqual([]);
  await eventually(
    'the pods to be gone',
    async () => expect(await podUids(env.node, name)).toEqual({}),
    60_000,
  );
});

test.each([
  {
    what: "the runtime's default",
    name: 'by-runtime',
    defaults: { 'muster/restart-scope': 'job' },
    keepsPods: false,
  },
  {
    what: "the job's annotation",
    name: 'by-job',
    annotations: { 'muster/restart-scope': 'job' },
    keepsPods: false,
  },
  { what: 'a restart in place', name: 'in-place', annotations: IN_PLACE, keepsPods: true },
])('after a rank is killed, $what runs both ranks again, and the job completes', async (each) => {
  const { name, defaults, annotations, keepsPods } = { defaults: undefined, annotations: undefined, ...each };
  const { node } = env;
  if (defaults) {
    const runtime = JSON.parse(
      await node.kubectl(['get', 'clustertrainingruntime/torch-distributed', '--output=json']),
    );
    const metadata = { name, labels: runtime.metadata.labels, annotations: defaults };
    await node.kubectl(['create', '--filename=-'], { input: JSON.stringify({ ...runtime, metadata }) });
  }
  await sdk('train', { name, annotations, runtime: defaults && name });
  const pid = await rank1Waits(name);
  const before = await podUids(node, name);

  await inRank1(name, 'kill', '-KILL', pid);
  await ends(node, name, 'Complete');
  expect(await resultsFromSdk(name)).toEqual(slopes(2));
  const after = await podUids(node, name);
  expect(Object.keys(before).map((pod) => before[pod] === after[pod])).toEqual([keepsPods, keepsPods]);
  expect((await readTrainJob(node, name)).record.history).toMatchObject([{ action: 'Restart' }]);
});

test.each([
  {
    what: 'restarts as a whole',
    annotations: { 'muster/restart-scope': 'job', 'muster/backoff-limit': '0' },
  },
  { what: 'restarts single containers', annotations: { 'muster/backoff-limit': '1' } },
])('an exception is the error in the Failed condition of a job that $what', async ({ annotations }) => {
  const name = await sdk('train', {
    name: `bug-${annotations['muster/backoff-limit']}`,
    annotations,
    bug: true,
  });
  const { message } = await ends(env.node, name, 'Failed');
  expect(message).toContain('RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x3 and 5x2)');
  expect(message).toContain(`${name}-node-0-1`);
  expect(await sdk('get_job', { name })).toMatchObject({ status: 'Failed' });
});
