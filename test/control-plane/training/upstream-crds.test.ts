import { describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { invoke } from '../command-line/invoke.fixture.ts';
import { hasCorpus, testEveryExample, upstreamCrdFiles } from './corpus.fixture.ts';
import { job, jobsOf, SMALL_JOBS, workers } from './jobs.fixture.ts';
import { Stage } from './stage.fixture.ts';
import { expectWholeRun } from './whole-run.fixture.ts';

(hasCorpus ? describe : describe.skip)("on Kubeflow's own CRDs, from ../shared/corpus", () => {
  const stage: Stage = new Stage({
    sharedOperator: true,
    async installCrds({ kubectl }) {
      // They are too large for the annotation that `kubectl apply` keeps.
      await kubectl(['create', '--validate=false', ...upstreamCrdFiles.map((file) => `--filename=${file}`)]);
      for (const { kind } of SMALL_JOBS)
        await eventually(async () => expect(await stage.client.serves(jobsOf(kind))).toBe(true));
    },
  });

  testEveryExample(stage);

  test.concurrent.each(SMALL_JOBS)('runs a small $kind', async (manifest) => {
    await expectWholeRun(await stage.submit(manifest));
  });

  test.concurrent.each([
    ['JAXJob', 2_000_000_000, 'spec.jaxReplicaSpecs: replicas must add up to at most 20000'],
    ['TFJob', 10_000, 'set enableDynamicWorker'],
  ] as const)('a %s of %i workers is refused, and its neighbour runs', async (kind, replicas, words) => {
    const small = await stage.prepare(job(kind, { Worker: 2 }));
    const huge = await small.beside(job(kind, { Worker: replicas }, {}, 'huge'));
    await small.submit();
    expect((await huge.reaches('Failed')).status?.conditions?.at(-1)?.message).toContain(words);
    const uids = await small.hasReplicas(workers(2));

    await small.kubelet.run(...workers(2));
    await small.reaches('Running');
    await small.scale(replicas);
    expect((await small.event('Warning', `${kind}FailedValidation`)).message).toContain(words);
    const ask = (...words: string[]) =>
      invoke([...words, `--kubeconfig=${stage.cluster.kubeconfig}`, '-n', small.namespace]);
    for (const name of ['huge', 'j']) {
      expect((await ask('why', name)).out.replace(/\s+/g, ' ')).toContain(words);
      expect((await ask('status', name)).out).toContain(String(replicas));
    }

    await small.scale(3);
    expect(await small.hasReplicas(workers(3))).toMatchObject(uids);
  });

  describe('with a restart of the operator', () => {
    test('remembers retries and finished replicas, though the status is pruned', async () => {
      const s = await stage.submit(
        job(
          'JAXJob',
          { Worker: { replicas: 2, restartPolicy: 'ExitCode' } },
          { runPolicy: { backoffLimit: 1 } },
        ),
      );
      await s.kubelet.exit('j-worker-1', 0);
      await s.counts('Worker', { succeeded: 1 });
      await s.find(Pods, 'j-worker-0', await s.kubelet.exit('j-worker-0', 137));
      expect((await s.job()).metadata.annotations).toHaveProperty(['muster/record']);

      await stage.shared?.kill();
      await s.delete(Pods, 'j-worker-1');
      await stage.start();
      const last = await s.kubelet.exit('j-worker-0', 137);

      await s.reaches('Failed');
      await s.counts('Worker', { succeeded: 1, failed: 1 });
      expect(await s.uids(Pods)).toEqual({ 'j-worker-0': last });
    });
  });
});
