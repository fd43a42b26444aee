import { describe, expect, test } from '@jest/globals';
import { crdFor, crdsYaml, JAXJob, MPIJob, MPIJobV2beta1 } from '@muster/crd-schema';
import { Leases, Pods, Secrets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { parse } from 'yaml';
import { startWithCrds } from '../clusters/start.fixture.ts';
import { hasCorpus, readMpiCorpus } from '../corpus.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';
import { job } from './jobs.fixture.ts';
import { scrape } from './metrics.fixture.ts';
import { expectChildren, mpiJob } from './mpi-v2beta1.fixture.ts';

const env = new TrainingEnv(() => startWithCrds(crdsYaml([JAXJob, MPIJob])));
const SMALL = { Launcher: 1, Worker: 1 };
const startOperator = (...args) => env.startOperator({ args }, env.cluster.kubeconfig);

/** A CRD's version can be replaced only by deleting it, and with it every job. */
async function replaceCrd(text) {
  await env.cluster.kubectl(['delete', 'crd', 'mpijobs.kubeflow.org']);
  await env.cluster.kubectl(['create', '--filename=-'], { input: text });
}
const submit = (manifest) => eventually('the API server to serve the new CRD', () => env.submit(manifest));

// These tests share one CRD, and so run in turn.
test('an operator follows the CRD from one version to the other', async () => {
  const operator = await startOperator('--enable-scheme=MPIJob');
  await (await submit(job('MPIJob', SMALL))).hasExactly(Pods, ['j-launcher', 'j-worker-0']);
  expect((await scrape(operator))('muster_controller_failing_watches')).toBe(0);
  expect(operator.logs()).not.toContain('Skipping');

  await replaceCrd(crdsYaml([MPIJobV2beta1]));

  await expectChildren(await submit(mpiJob(SMALL)));
  await env.stopOperators();
});

test('an operator that is given a version leaves the other to whoever runs it', async () => {
  const s = await submit(mpiJob(SMALL));
  const operator = await startOperator('--mpi-job-version=v1');
  await (await env.submit(job('JAXJob', { Worker: 1 }))).reaches('Created');
  expect(operator.logs()).toContain('Skipping MPIJob (kubeflow.org/v1)');
  expect([(await s.job()).status, await s.uids(Secrets)]).toEqual([undefined, {}]);
  await env.stopOperators();
});

test('an operator that is given no version waits while mpi-operator holds its Lease', async () => {
  const s = await submit(mpiJob(SMALL));
  const renewTime = new Date(Date.now() + 600_000).toISOString().replace('Z', '000Z');
  await s.create(Leases, {
    metadata: { name: 'mpi-operator' },
    spec: { holderIdentity: 'other', renewTime },
  });
  const operator = await startOperator();
  await eventually(() =>
    expect(operator.logs()).toContain(`holds its Lease in the namespace ${s.namespace}`),
  );
  expect((await s.job()).status).toBeUndefined();

  await s.patch(Leases, 'mpi-operator', { spec: { renewTime: '2020-01-01T00:00:00.000000Z' } });

  await expectChildren(s);
  await env.stopOperators();
});

test('no MPIJob is run while both versions are served, and the log says why', async () => {
  const crd = crdFor(MPIJobV2beta1);
  const withV1 = (served) =>
    JSON.stringify({
      ...crd,
      spec: {
        ...crd.spec,
        versions: [...crd.spec.versions, { ...crdFor(MPIJob).spec.versions[0], served, storage: false }],
      },
    });
  await replaceCrd(withV1(true));
  const s = await submit(mpiJob(SMALL));
  const operator = await startOperator();
  await eventually(() =>
    expect(operator.logs()).toContain('serves both kubeflow.org/v1 and kubeflow.org/v2beta1'),
  );
  await (await env.submit(job('JAXJob', { Worker: 1 }))).reaches('Created');
  expect((await s.job()).status).toBeUndefined();

  await env.cluster.kubectl(['apply', '--server-side', '--force-conflicts', '--filename=-'], {
    input: withV1(false),
  });

  await expectChildren(s);
  await env.stopOperators();
});

(hasCorpus ? describe : describe.skip)("mpi-operator's examples", () => {
  test.each([
    ['ours', () => crdsYaml([MPIJobV2beta1])],
    ["upstream's", () => readMpiCorpus('crd')[0][1]],
  ])('get the right objects when the CRD is %s', async (_, crd) => {
    await replaceCrd(crd());
    const examples = readMpiCorpus('examples').map(([, text]) => parse(text));
    expect(examples.length).toBeGreaterThanOrEqual(7);
    const scenarios = await Promise.all(examples.map(submit));
    await startOperator();
    for (const s of scenarios) await expectChildren(s);
    await env.stopOperators();
  });
});
