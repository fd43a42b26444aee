import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { type Cluster, installCrds, runPlugin, startControlPlane } from '@muster/local-cluster';

// Kubeflow's own examples and CRDs lie beside the checkout, and a plain clone does not have them.
const CORPUS = fileURLToPath(new URL('../../../shared/corpus/', import.meta.url));
const hasCorpus = existsSync(CORPUS);
const filesIn = (folder: string) =>
  hasCorpus ? readdirSync(CORPUS + folder).map((name) => `${folder}/${name}`) : [];

// Its pod templates have an apiVersion and a kind, which kubectl refuses.
const INVALID = 'training/xgboost-smoke-dist-xgboostjob_v1alpha1_rabit_test.yaml';
const JOBS = [...filesIn('training'), ...filesIn('more')].filter(
  (path) => /\/(pytorch|jax|xgboost)-/.test(path) && path !== INVALID,
);

(hasCorpus ? describe : describe.skip)("on Kubeflow Trainer's own CRDs, from ../shared/corpus", () => {
  let cluster: Cluster;
  jest.setTimeout(600_000);
  beforeAll(async () => {
    cluster = await startControlPlane();
    const crds = filesIn('trainjob/crds').map((path) => readFileSync(CORPUS + path, 'utf8'));
    await installCrds(cluster, crds.join('\n---\n'), { serverSide: true });
    await cluster.kubectl(['create', 'namespace', 'kubeflow']);
  });
  afterAll(() => cluster?.stop());

  test.each(['', 'volcano', 'scheduler-plugins-scheduler'])(
    'every converted example is valid, with the gang scheduler "%s"',
    async (scheduler) => {
      const files = [
        ...JOBS.map((path) => CORPUS + path),
        fileURLToPath(new URL('../../docs/examples/pytorch-recovery.yaml', import.meta.url)),
      ];
      const input = await runPlugin(cluster.kubeconfig, [
        'convert',
        `--gang-scheduler-name=${scheduler}`,
        ...files.map((file) => `--filename=${file}`),
      ]);
      const created = await cluster.kubectl(
        ['create', '--dry-run=server', '--validate=strict', '--filename=-'],
        { input },
      );
      expect(created.match(/^trainjob\./gm)).toHaveLength(files.length);
    },
  );
});
