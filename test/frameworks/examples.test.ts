import { expect, test } from '@jest/globals';
import { examplePath, useNode } from './node.fixture.ts';

const env = useNode();

/** Runs an example to Succeeded, and resolves to the lines that its ranks printed, in order of rank. */
async function resultsOf(example: string, image: string, job: string): Promise<string[]> {
  const { node } = env;
  const file = `--filename=${examplePath(example)}`;
  const logs = () =>
    node.kubectl(['logs', '--selector=training.kubeflow.org/job-name', '--tail=-1', '--ignore-errors']);
  await node.provideImages([image]);
  await node.kubectl(['apply', file]);
  try {
    await node.kubectl(['wait', job, '--for=jsonpath={.status.completionTime}', '--timeout=300s']);
    expect(await node.kubectl(['get', job, '--output=jsonpath={.status.conditions[-1:].type}'])).toBe(
      'Succeeded',
    );
    // One replica can decide the job while another is still writing its result.
    await node
      .kubectl(['wait', 'pods', '--all', '--for=condition=Ready=false', '--timeout=60s'])
      .catch(() => undefined);
    return ((await logs()).match(/rank \d+ of .*/g) ?? []).sort();
  } catch (error) {
    throw new Error(`${String(error)}\n${await node.kubectl(['get', 'pods'])}\n${await logs()}`, {
      cause: error,
    });
  } finally {
    await node.kubectl(['delete', file]);
    await node.kubectl(['delete', 'pods', '--all', '--now']);
  }
}

// Rank n contributes 10^n, so 11 takes both.
test('elastic torchrun workers meet at the rendezvous and reduce together', async () => {
  expect(await resultsOf('pytorch-elastic.yaml', 'pytorch/pytorch', 'pytorchjob/elastic')).toEqual([
    'rank 0 of 2: sum 11',
    'rank 1 of 2: sum 11',
  ]);
});

test('JAX processes gather a value from each other', async () => {
  expect(await resultsOf('jax.yaml', 'python', 'jaxjob/jax')).toEqual([
    'rank 0 of 2: sum 11',
    'rank 1 of 2: sum 11',
  ]);
});

test('TensorFlow workers learn the mean of their two slopes', async () => {
  expect(await resultsOf('tensorflow.yaml', 'tensorflow/tensorflow', 'tfjob/tensorflow')).toEqual([
    'rank 0 of 2: slope 3.000',
    'rank 1 of 2: slope 3.000',
  ]);
});

test('each XGBoost replica predicts the class that only the other has seen', async () => {
  expect(await resultsOf('xgboost.yaml', 'python', 'xgboostjob/xgboost')).toEqual([
    'rank 0 of 2: predicts 10.0 and 20.0',
    'rank 1 of 2: predicts 10.0 and 20.0',
  ]);
});

test('mpirun starts a rank in each worker, and they reduce together', async () => {
  expect(await resultsOf('mpi.yaml', 'horovod/horovod', 'mpijob/mpi')).toEqual([
    'rank 0 of 2 on mpi-worker-0: sum 11',
    'rank 1 of 2 on mpi-worker-1: sum 11',
  ]);
});
