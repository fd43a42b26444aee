import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { eventually, runPlugin } from '@muster/local-cluster';
import { edited } from './examples.fixture.ts';
import { IN_PLACE } from './in-place.fixture.ts';
import { examplePath } from './node.fixture.ts';
import {
  ends,
  logsOf,
  podUids,
  readTrainJob,
  resultsIn,
  resultsOf,
  useTrainJobs,
} from './trainjobs.fixture.ts';

const env = useTrainJobs([
  'pytorch/pytorch',
  'python',
  'nvcr.io/nvidia/jax',
  'ghcr.io/kubeflow/trainer/deepspeed-runtime',
]);
const apply = (input: string) => env.node.kubectl(['apply', '--filename=-'], { input });

/** The uid of every pod that has had this name. */
async function uidsEverScheduled(pod: string): Promise<string[]> {
  const selector = `--field-selector=reason=Scheduled,involvedObject.name=${pod}`;
  return (await env.node.kubectl(['get', 'events', selector, '--output=jsonpath={..involvedObject.uid}']))
    .split(' ')
    .filter(Boolean);
}

test('two PyTorch nodes end with the same weights', async () => {
  await apply(edited('trainjob.yaml'));
  const [first = '', second] = await resultsOf(env.node, 'torch');
  expect(first).toMatch(/^rank 0 of 2 ends with weight sum -?\d/);
  expect(second).toBe(first.replace('rank 0', 'rank 1'));
});

// Rank n contributes 10^n, so 11 takes both.
test('JAX processes gather a value from each other', async () => {
  await apply(edited('trainjob-jax.yaml'));
  expect(await resultsOf(env.node, 'jax')).toEqual(['rank 0 of 2: sum 11', 'rank 1 of 2: sum 11']);
});

const mpiRanks = (name: string) => [
  `rank 0 of 2 on ${name}-launcher-0-0: sum 11`,
  `rank 1 of 2 on ${name}-node-0-0: sum 11`,
];

test('mpirun starts a rank in the launcher and one in a node, and they reduce together', async () => {
  await apply(edited('trainjob-mpi.yaml'));
  expect(await resultsOf(env.node, 'mpi')).toEqual(mpiRanks('mpi'));
  // A launcher that failed and was restarted by the kubelet would give the same result.
  expect((await readTrainJob(env.node, 'mpi')).record.history ?? []).toEqual([]);
});

test('Open MPI loses a rank, and restarts in place', async () => {
  const { node } = env;
  const waitsOnce = [
    'import os, time',
    'if rank.value == 1 and os.environ["MUSTER_ATTEMPT"] == "1":',
    '    print(f"process {os.getpid()} waits", flush=True)',
    '    time.sleep(600)',
    'mpi.MPI_Allreduce',
  ].join('\n');
  await apply(
    edited(
      'trainjob-mpi.yaml',
      ['name: mpi', `name: kept\nannotations: ${JSON.stringify(IN_PLACE)}`],
      ['mpi.MPI_Allreduce', waitsOnce],
      ['command: [mpirun,', 'command: [mpirun, -x, MUSTER_ATTEMPT,'],
    ),
  );
  const pid = await eventually(
    'rank 1 to wait',
    async () => {
      const log = await logsOf(node, 'kept');
      expect(log).toMatch(/process \d+ waits/);
      return /process (\d+) waits/.exec(log)?.[1] ?? '';
    },
    120_000,
  );
  const before = await podUids(node, 'kept');
  await node.kubectl(['exec', 'kept-node-0-0', '--container=node', '--', 'kill', '-KILL', pid]);

  expect(await resultsOf(node, 'kept')).toEqual(mpiRanks('kept'));
  expect((await readTrainJob(node, 'kept')).record.history).toMatchObject([
    { action: 'Restart', keepsPods: true },
  ]);
  // The launcher must start after the nodes are ready again, so it gets a new pod.
  expect((await podUids(node, 'kept'))['kept-launcher-0-0']).not.toBe(before['kept-launcher-0-0']);
  // The node's pod is deleted when the job ends, so only the events show that there was never a second one.
  expect(await uidsEverScheduled('kept-node-0-0')).toEqual([before['kept-node-0-0']]);
});

test('the nodes read what the initializer has written to their claim', async () => {
  // The local node has no StorageClass.
  const spec = {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    hostPath: { path: '/var/lib/dataset', type: 'DirectoryOrCreate' },
  };
  await apply(
    JSON.stringify({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'dataset' }, spec }),
  );
  await apply(edited('trainjob-initializer.yaml'));
  expect(await resultsOf(env.node, 'dataset')).toEqual(['rank 0 of 2: sum 5050', 'rank 1 of 2: sum 5050']);
  expect(
    await env.node.kubectl(['get', 'pvc/initializer-dataset', '--output=jsonpath={.spec.volumeName}']),
  ).toBe('dataset');
});

test.each([
  ['pytorch-ddp.yaml', 'pytorchjob', 'ddp'],
  ['pytorch-elastic.yaml', 'pytorchjob', 'elastic'],
  ['jax.yaml', 'jaxjob', 'jax'],
  ['xgboost.yaml', 'xgboostjob', 'xgboost'],
])('converted, %s trains to the same result', async (example, kind, name) => {
  const { node } = env;
  await apply(edited(example));
  await node.kubectl(['wait', `${kind}/${name}`, '--for=condition=Succeeded', '--timeout=300s']);
  // One replica can decide the job while another is still writing its result.
  const original = await eventually('both ranks to print their result', async () => {
    const results = resultsIn(
      await node.kubectl(['logs', `--selector=training.kubeflow.org/job-name=${name}`, '--tail=-1']),
    );
    expect(results).toHaveLength(2);
    return results;
  });

  await apply(await runPlugin(node.kubeconfig, ['convert', `--filename=${examplePath(example)}`]));
  expect(await resultsOf(node, name)).toEqual(original);
});

test.each([
  { restartPolicy: 'Never', code: 137, runs: 1 },
  { restartPolicy: 'ExitCode', code: 3, runs: 1 },
  { restartPolicy: 'ExitCode', code: 137, runs: 2 },
])(
  'converted, a job under $restartPolicy that exits with $code runs $runs time(s), as the original does',
  async ({ restartPolicy, code, runs }) => {
    const { node } = env;
    const name = `${restartPolicy.toLowerCase()}-${code}`;
    const containers = [{ name: 'jax', image: 'busybox', command: ['sh', '-c', `exit ${code}`] }];
    const spec = {
      runPolicy: { backoffLimit: 1 },
      jaxReplicaSpecs: { Worker: { restartPolicy, template: { spec: { containers } } } },
    };
    const file = join(node.directory, `${name}.json`);
    await writeFile(
      file,
      JSON.stringify({ apiVersion: 'kubeflow.org/v1', kind: 'JAXJob', metadata: { name }, spec }),
    );
    await node.kubectl(['apply', `--filename=${file}`]);
    await apply(await runPlugin(node.kubeconfig, ['convert', `--filename=${file}`]));

    await node.kubectl(['wait', `jaxjob/${name}`, '--for=condition=Failed', '--timeout=120s']);
    await ends(node, name, 'Failed');
    for (const pod of [`${name}-worker-0`, `${name}-node-0-0`])
      expect([pod, await uidsEverScheduled(pod)]).toEqual([pod, Array(runs).fill(expect.any(String))]);
  },
);
