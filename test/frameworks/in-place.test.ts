import { expect, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import { edited } from './examples.fixture.ts';
import { expectOneRestartInPlace, IN_PLACE } from './in-place.fixture.ts';
import { useNode } from './node.fixture.ts';

const env = useNode({ syncFrequency: '1h' });

/** An edit by which rank 1 of the first attempt is killed before this line, when the ranks have already met. */
const killedBefore = (line: string): [string, string] => [
  line,
  `import os\nif rank == 1 and os.environ["MUSTER_ATTEMPT"] == "1":\n    os.kill(os.getpid(), 9)\n${line}`,
];
const WORKERS = ['worker-0', 'worker-1'];

test.each([
  {
    what: 'TensorFlow',
    example: 'tensorflow.yaml',
    image: 'tensorflow/tensorflow',
    job: 'tfjob/tensorflow',
    edits: [killedBefore('for _ in range(40):')],
    result: 'slope 3.000',
  },
  {
    what: 'JAX',
    example: 'jax.yaml',
    image: 'python',
    job: 'jaxjob/jax',
    edits: [killedBefore('everyone =')],
  },
  {
    what: 'XGBoost',
    example: 'xgboost.yaml',
    image: 'python',
    job: 'xgboostjob/xgboost',
    edits: [killedBefore('model = xgb.train')],
    // Its master's pod is always replaced, since the tracker could not bind its port there for a minute.
    replicas: ['worker-0'],
    result: 'predicts 10.0 and 20.0',
  },
  {
    what: 'torchrun',
    example: 'pytorch-elastic.yaml',
    image: 'pytorch/pytorch',
    job: 'pytorchjob/elastic',
    // torchrun would otherwise restart the rank by itself, within the same attempt.
    edits: [killedBefore('dist.all_reduce'), ['maxRestarts: 2', 'maxRestarts: 0'] as [string, string]],
  },
])('$what loses a rank, and restarts in place', async (each) => {
  const {
    example,
    image,
    job,
    edits,
    replicas = WORKERS,
    result = 'sum 11',
  } = { replicas: undefined, result: undefined, ...each };
  const { node } = env;
  const name = job.slice(job.indexOf('/') + 1);
  const pods = replicas.map((replica) => `${name}-${replica}`);
  const input = edited(example, ...edits).replace(
    `\n  name: ${name}\n`,
    `$&  annotations: ${JSON.stringify(IN_PLACE)}\n`,
  );
  const logs = () => node.kubectl(['logs', '--selector=training.kubeflow.org/job-name', '--tail=-1']);
  await node.provideImages([image]);
  await node.kubectl(['apply', '--filename=-'], { input });
  try {
    await node.kubectl(['wait', job, '--for=condition=Succeeded', '--timeout=400s']);
    await expectOneRestartInPlace(node, job, pods);
    await eventually('both ranks to print their result', async () =>
      expect((await logs()).match(/rank \d+ of .*/g)?.sort()).toEqual(
        [0, 1].map((rank) => `rank ${rank} of 2: ${result}`),
      ),
    );
  } catch (error) {
    const facts = [
      await node.kubectl(['get', job, '--output=jsonpath={.metadata.annotations}']),
      await logs(),
    ];
    throw new Error([String(error), ...facts].join('\n'), { cause: error });
  } finally {
    await node.kubectl(['delete', '--filename=-'], { input });
    await node.kubectl(['delete', 'pods', '--all', '--now']);
  }
});
