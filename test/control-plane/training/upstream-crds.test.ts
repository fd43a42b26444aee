import { beforeAll, describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import type { Operator } from '@muster/local-cluster';
import { invoke } from '../command-line/invoke.fixture.ts';
import { hasCorpus } from '../corpus.fixture.ts';
import { testEveryExample } from './examples.fixture.ts';
import { job, SMALL_JOBS, workers } from './jobs.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';
import { expectWholeRun } from './whole-run.fixture.ts';

(hasCorpus ? describe : describe.skip)("on Kubeflow's own CRDs, from ../shared/corpus", () => {
  // No other file puts training jobs on this control plane, so one operator can serve all namespaces.
  const env = new TrainingEnv('upstream-crds');
  let operator: Operator;
  beforeAll(async () => void (operator = await env.startOperator()));

  testEveryExample(env);

  test.concurrent.each(SMALL_JOBS)('runs a small $kind', async (manifest) => {
    await expectWholeRun(await env.submit(manifest));
  });

  test.concurrent.each([
    ['JAXJob', 2_000_000_000, 'spec.jaxReplicaSpecs: replicas must add up to at most 20000'],
    ['TFJob', 10_000, 'set enableDynamicWorker'],
  ] as const)('a %s of %i workers is refused, and its neighbour runs', async (kind, replicas, words) => {
    const small = await env.prepare(job(kind, { Worker: 2 }));
    const huge = await small.submitAnother(job(kind, { Worker: replicas }, {}, 'huge'));
    await small.submit();
    expect((await huge.reaches('Failed')).status?.conditions?.at(-1)?.message).toContain(words);
    const uids = await small.hasReplicas(workers(2));

    await small.runPods(...workers(2));
    await small.reaches('Running');
    await small.scale(replicas);
    expect((await small.event('Warning', `${kind}FailedValidation`)).message).toContain(words);
    const ask = (...words: string[]) =>
      invoke([...words, `--kubeconfig=${env.cluster.kubeconfig}`, '-n', small.namespace]);
    for (const name of ['huge', 'j']) {
      expect((await ask('why', name)).out.replace(/\s+/g, ' ')).toContain(words);
      expect((await ask('status', name)).out).toContain(String(replicas));
    }

    await small.scale(3);
    expect(await small.hasReplicas(workers(3))).toMatchObject(uids);
  });

  describe('with a restart of the operator', () => {
    test('remembers retries and finished replicas, though the status is pruned', async () => {
      const s = await env.submit(
        job(
          'JAXJob',
          { Worker: { replicas: 2, restartPolicy: 'ExitCode' } },
          { runPolicy: { backoffLimit: 1 } },
        ),
      );
      await s.exitPod('j-worker-1', 0);
      await s.counts('Worker', { succeeded: 1 });
      await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
      expect((await s.job()).metadata.annotations).toHaveProperty(['muster/record']);

      await operator.kill();
      await s.delete(Pods, 'j-worker-1');
      await env.startOperator();
      const last = await s.exitPod('j-worker-0', 137);

      await s.reaches('Failed');
      await s.counts('Worker', { succeeded: 1, failed: 1 });
      expect(await s.uids(Pods)).toEqual({ 'j-worker-0': last });
    });
  });
});
