import { expect, test } from '@jest/globals';
import { Pods, Services } from '@muster/kube-client';
import { testEveryExample } from './examples.fixture.ts';
import { job, SMALL_JOBS } from './jobs.fixture.ts';
import { envLines } from './expected-children.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';
import { expectWholeRun } from './whole-run.fixture.ts';

const env = new TrainingEnv('with-operators');

testEveryExample(env);

test.concurrent.each(SMALL_JOBS)('runs a small $kind', async (manifest) => {
  await expectWholeRun(await env.submit(manifest));
});

test.concurrent.each(['TFJob', 'PyTorchJob'] as const)(
  "keeps a %s template's own metadata, variables, sidecar and init container",
  async (kind) => {
    const variables = [{ name: 'RANK', value: 'mine' }];
    const template = {
      metadata: { labels: { team: 'vision' }, annotations: { note: 'kept' } },
      spec: {
        initContainers: [{ name: 'fetch', image: 'fetch:1' }],
        containers: [
          { name: 'sidecar', image: 'sidecar:1' },
          { name: kind === 'TFJob' ? 'tensorflow' : 'pytorch', image: 'trainer:1', env: variables },
        ],
      },
    };
    const manifest = job(kind, { Master: 1, Worker: { template } });
    Object.assign(manifest.metadata, { labels: { only: 'job' }, annotations: { only: 'job' } });
    await expectWholeRun(await env.submit(manifest));
  },
);

test.concurrent('gives a dynamic TensorFlow worker a sparse cluster', async () => {
  const s = await env.submit(job('TFJob', { PS: 1, Worker: 2 }, { enableDynamicWorker: true }));
  const { spec } = await s.find(Pods, 'j-worker-1');
  const domain = `${s.namespace}.svc:2222`;
  expect(envLines(spec?.containers[0]?.env)).toEqual([
    `TF_CONFIG={"cluster":{"worker":{"1":"j-worker-1.${domain}"},"ps":["j-ps-0.${domain}"]},"task":{"type":"worker","index":1}}`,
  ]);
});

test.concurrent('makes a PyTorch worker wait for its master in a small init container', async () => {
  const s = await env.submit(job('PyTorchJob', { Master: 1, Worker: 1 }));
  expect((await s.find(Pods, 'j-worker-0')).spec?.initContainers).toMatchObject([
    {
      image: 'alpine:3.10',
      imagePullPolicy: 'IfNotPresent',
      command: ['sh', '-c', expect.stringMatching(/nslookup '?j-master-0/)],
      resources: { requests: { cpu: '50m', memory: '10Mi' }, limits: { cpu: '100m', memory: '20Mi' } },
    },
  ]);
});

test.concurrent(
  'makes a Service that the API server accepts from unnamed, UDP and repeated ports',
  async () => {
    const ports = [
      { containerPort: 7000 },
      { containerPort: 7000, protocol: 'UDP' },
      { name: 'other', containerPort: 6666 },
    ];
    const s = await env.submit(job('JAXJob', { Worker: { container: { ports } } }));
    expect((await s.find(Services, 'j-worker-0')).spec?.ports).toMatchObject([
      { name: 'tcp-7000', port: 7000, protocol: 'TCP' },
      { name: 'udp-7000', port: 7000, protocol: 'UDP' },
      { name: 'jaxjob-port', port: 6666, protocol: 'TCP' },
    ]);
  },
);

test.concurrent.each(SMALL_JOBS)(
  'leaves a $kind that MultiKueue manages alone, and managedBy cannot change',
  async (manifest) => {
    const runPolicy = { managedBy: 'kueue.x-k8s.io/multikueue' };
    const s = await env.submit({ ...manifest, spec: { ...manifest.spec, runPolicy } });
    // A later job goes through the same watch and queue. Once it has been reconciled, so has the first.
    const later = await s.submitAnother({ ...manifest, metadata: { name: 'later' } });
    await later.event('Normal', 'SuccessfulCreatePod');
    await later.reaches('Created');

    const children = Object.keys({ ...(await s.uids(Pods)), ...(await s.uids(Services)) });
    expect(children.filter((name) => !name.startsWith('later-'))).toEqual([]);
    expect((await s.job()).status).toBeUndefined();
    expect(await s.events()).toEqual([]);
    for (const managedBy of ['kubeflow.org/training-operator', null])
      await expect(s.edit({ runPolicy: { managedBy } })).rejects.toThrow(/managedBy/);
  },
);

test.concurrent('refuses a name that is too long for a Service, on creation and on scaling up', async () => {
  await expect(env.submit(job('JAXJob', { Worker: 1 }, {}, 'a'.repeat(60)))).rejects.toThrow(/63/);

  const name = 'a'.repeat(63 - '-worker-9'.length);
  const s = await env.submit(job('JAXJob', { Worker: 10 }, {}, name));
  await s.find(Services, `${name}-worker-9`);
  await expect(s.scale(11)).rejects.toThrow(/63/);
});
