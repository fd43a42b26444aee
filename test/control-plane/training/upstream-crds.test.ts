import { describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { hasCorpus, testEveryExample, upstreamCrdFiles } from './corpus.fixture.ts';
import { eventually } from './eventually.fixture.ts';
import { job, jobsOf, SMALL_JOBS } from './jobs.fixture.ts';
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
