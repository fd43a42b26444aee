import { expect, test } from '@jest/globals';
import { eventually, runPlugin } from '@muster/local-cluster';
import { edited } from './examples.fixture.ts';
import { useNode } from './node.fixture.ts';

const env = useNode();

/** Runs a job until it has failed and its pods are gone, and resolves to what a user can still read. */
async function afterFailure(manifest: string, image: string, job: string) {
  const { node } = env;
  const muster = (...args: string[]) => runPlugin(node.kubeconfig, args);
  await node.provideImages([image]);
  await node.kubectl(['apply', '--filename=-'], { input: manifest });
  try {
    await node.kubectl(['wait', job, '--for=condition=Failed', '--timeout=600s']);
    await eventually('the pods to be gone', async () =>
      expect(await node.kubectl(['get', 'pods', '--output=name'])).toBe(''),
    );
    const { lastIncident, summary } = JSON.parse(await muster('why', job, '--output=json'));
    return {
      error: lastIncident.error,
      log: await muster('logs', job, '--attempt=1'),
      shown: [
        summary,
        await node.kubectl(['get', job, '--output=jsonpath={.status.conditions[-1:].message}']),
        (await muster('status', job)).replace(/\s+/g, ' '),
      ],
    };
  } finally {
    await node.kubectl(['delete', '--filename=-'], { input: manifest });
    await node.kubectl(['delete', 'pods', '--all', '--now']);
  }
}

const deletingPods = (field: string): [string, string] => [
  field,
  `runPolicy: { cleanPodPolicy: All, backoffLimit: 0 }\n${field}`,
];
const mpi = (bug: string) =>
  edited(
    'mpi.yaml',
    ['cleanPodPolicy: Running', 'cleanPodPolicy: All'],
    ['mpi.MPI_Allreduce', `if rank.value == 1:\n    ${bug}\nmpi.MPI_Allreduce`],
  );

test.each([
  {
    what: "a shape mismatch beneath torchrun's banner",
    run: () => afterFailure(edited('pytorch-bug.yaml'), 'pytorch/pytorch', 'pytorchjob/bug'),
    text: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x3 and 5x2)',
    error: { kind: 'Exception', pod: 'bug-worker-0', rank: 1, file: '/script/train.py', line: 9 },
  },
  {
    what: 'a shape mismatch in one JAX process',
    run: () =>
      afterFailure(
        edited('jax.yaml', deletingPods('jaxReplicaSpecs'), [
          'everyone =',
          'jax.numpy.ones((4, 3)) @ jax.numpy.ones((3 + rank, 2))\neveryone =',
        ]),
        'python',
        'jaxjob/jax',
      ),
    text: 'TypeError: dot_general requires contracting dimensions to have the same shape',
    error: { kind: 'Exception', pod: 'jax-worker-1', line: 13 },
  },
  {
    what: 'an invalid reshape in one TensorFlow worker',
    run: () =>
      afterFailure(
        edited('tensorflow.yaml', deletingPods('tfReplicaSpecs'), [
          'def step():',
          'tf.reshape(x, [64 - rank])\ndef step():',
        ]),
        'tensorflow/tensorflow',
        'tfjob/tensorflow',
      ),
    text: 'Input to reshape is a tensor with 64 values, but the requested shape has 63',
    error: { kind: 'Exception', pod: 'tensorflow-worker-1', line: 12 },
  },
  {
    what: "an exception beneath mpirun's banner",
    run: () => afterFailure(mpi('open("/data/shard-1")'), 'horovod/horovod', 'mpijob/mpi'),
    text: "FileNotFoundError: [Errno 2] No such file or directory: '/data/shard-1'",
    error: { kind: 'Exception', pod: 'mpi-launcher', rank: 1, file: '/script/allreduce.py', line: 14 },
  },
  {
    what: 'a segmentation fault in a rank of Open MPI',
    run: () => afterFailure(mpi('c_int.from_address(0).value'), 'horovod/horovod', 'mpijob/mpi'),
    text: /segmentation fault|SIGSEGV/i,
    error: { kind: 'Signal', rank: 1 },
  },
  {
    what: 'an exception in a JAX process that goes on running, under a stall timeout,',
    run: () =>
      afterFailure(
        edited(
          'jax.yaml',
          deletingPods('jaxReplicaSpecs'),
          ['name: jax', 'name: jax\nannotations: { muster/stall-timeout: 45s }'],
          [
            'rank = jax.process_index()',
            'rank = jax.process_index()\nif rank == 0:\n    __import__("time").sleep(3600)\nint("step")',
          ],
        ),
        'python',
        'jaxjob/jax',
      ),
    text: "ValueError: invalid literal for int() with base 10: 'step'",
    error: { kind: 'Exception', pod: 'jax-worker-1', line: 15 },
  },
])('$what is shown after the pods are gone', async ({ run, text, error }) => {
  const result = await run();
  expect(result).toMatchObject({ error });
  for (const output of [result.log, ...result.shown]) expect(output).toMatch(text);
});
