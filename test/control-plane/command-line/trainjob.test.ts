import { beforeAll, expect, test } from '@jest/globals';
import { snapshotName, TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { FakeKubelet } from '@muster/fake-kubelet';
import { ConfigMaps, Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { grant } from '../clusters/rbac.fixture.ts';
import { replicatedJob, runtime, trainJob } from '../crd-trainjobs.fixture.ts';
import { FaultyProxy } from '../training/proxy.fixture.ts';
import { TrainJobEnv } from '../trainjob/env.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const env = new TrainJobEnv('with-operators');
const RANKS = ['node-0-0', 'node-0-1'];
const INITIALIZER = 'dataset-initializer';
const WITH_INITIALIZER = {
  replicatedJobs: [
    replicatedJob(INITIALIZER, INITIALIZER, { containers: [{ name: INITIALIZER, image: 'download' }] }),
    { ...replicatedJob('node', 'trainer'), dependsOn: [{ name: INITIALIZER, status: 'Complete' }] },
  ],
};

beforeAll(() => env.startOperator());

const muster = (line: string, { input = undefined, kubeconfig = env.cluster.kubeconfig } = {}) =>
  invoke([...line.split(' '), '-n', env.namespace, '--kubeconfig', kubeconfig], JSON.stringify(input));

/** Waits until `why NAME` gives this cause, and a listing the same. Resolves to the text. */
const whyBecomes = (name: string, cause: string) =>
  eventually(`the cause ${cause} for ${name}`, async () => {
    const { out } = await muster(`why trainjob/${name}`);
    expect(out).toMatch(new RegExp(`^trainjob/${name}: (Failed, )?${cause}\n`));
    expect((await muster(`get trainjob/${name}`)).out).toContain(cause);
    return out;
  });

test.concurrent('a job goes through every command', async () => {
  const job = await env.submit('tour', { jobSet: WITH_INITIALIZER });
  const [initializer] = await job.run(`${INITIALIZER}-0-0`);
  await whyBecomes('tour', 'WaitingForStep');
  expect((await muster('wait tour --for running --timeout 0')).code).toBe(3);
  await job.kubelet.exit(initializer, 0);
  await job.run(...RANKS);
  expect(await muster('wait tour --for running')).toMatchObject({ code: 0 });
  expect((await muster('get trainjobs tour')).out).toMatch(/^tour +TrainJob +Running +2\/2 +0 .* Healthy/m);
  expect((await muster('usage tour --wall')).out).toMatch(/^tour +TrainJob /m);
  expect((await muster('status tour-node-0-1')).err).toContain('that is a pod of trainjob/tour');
  const completion = [
    '__complete',
    'why',
    '-n',
    env.namespace,
    '--kubeconfig',
    env.cluster.kubeconfig,
    'tou',
  ];
  expect((await invoke(completion)).out).toContain('tour\tTrainJob');

  expect(await muster('restart tour')).toMatchObject({ code: 0 });
  await job.run(...RANKS);
  expect(await muster('suspend tour')).toMatchObject({ code: 0 });
  expect(await muster('wait tour --for suspended')).toMatchObject({ code: 0 });
  await job.until({ counts: { node: { active: 0 } } });
  expect(await muster('resume tour')).toMatchObject({ code: 0 });
  for (const pod of await job.run(...RANKS)) await job.kubelet.exit(pod, 0);
  expect(await muster('wait tour --for=condition=Complete')).toMatchObject({ code: 0 });

  expect(await muster('rerun tour --image mine:2 --replicas node=3')).toMatchObject({ code: 0, err: '' });
  expect((await env.client.get(TrainJob, { ...job.ref, name: 'tour-rerun-1' })).spec.trainer).toEqual({
    image: 'mine:2',
    numNodes: 3,
  });
  await whyBecomes('tour-rerun-1', 'WaitingForStep');
  expect((await muster('delete tour tour-rerun-1')).out).toBe(
    'trainjob/tour deleted\ntrainjob/tour-rerun-1 deleted\n',
  );
});

test.concurrent(
  'a missing runtime is the cause, and a wait that began without it counts its replicas',
  async () => {
    const job = await env.submit('early', { jobSet: null });
    const manifest = trainJob({ name: 'other' }, { runtimeRef: { name: 'early', kind: 'TrainingRuntime' } });
    await whyBecomes('early', 'MissingRuntime');
    expect(await muster('validate --served -f -', { input: manifest })).toMatchObject({
      code: 2,
      out: expect.stringContaining('there is no TrainingRuntime'),
    });

    const waiting = muster('wait early --for running');
    await env.client.create(
      TrainingRuntime,
      runtime({ ...job.ref, annotations: { 'muster/stall-timeout': '20m' } }),
    );
    await job.run(...RANKS);
    expect(await waiting).toMatchObject({ code: 0 });
    expect((await muster('validate --served -f -', { input: manifest })).out).toContain(
      '0 errors, 0 warnings',
    );
    expect((await muster('defaults')).out).toMatch(/muster\/stall-timeout +TrainingRuntime early +20m/);
    expect((await muster('status early')).out).toMatch(/muster\/stall-timeout +runtime +20m/);
  },
);

test.concurrent(
  'a user who may read neither runtimes nor ConfigMaps is told so, and still sees the pods',
  async () => {
    const job = await env.submit('limited');
    await job.run(...RANKS);
    const user = `viewer-${env.namespace}`;
    await grant(
      env.client,
      user,
      [{ apiGroups: ['*'], resources: ['trainjobs', 'pods', 'events'], verbs: ['get', 'list'] }],
      env.namespace,
    );
    const kubeconfig = await env.cluster.kubeconfigFor(user);
    await job.until({ counts: { node: { ready: 1 } } });
    expect(await muster('status limited', { kubeconfig })).toMatchObject({
      code: 0,
      out: expect.stringMatching(/node +2\/2 +Running/),
      err: expect.stringContaining('could not see TrainingRuntime limited (forbidden)'),
    });
  },
);

test.concurrent('nodes says what a drain would do', async () => {
  const node = `${env.namespace}-gpu`;
  const kubelet = new FakeKubelet(env.client, { nodeName: node });
  const trainer = replicatedJob('node', 'trainer');
  const noRetries = {
    replicatedJobs: [
      { ...trainer, template: { ...trainer.template, spec: { ...trainer.template.spec, backoffLimit: 0 } } },
    ],
  };
  const jobs = await Promise.all([
    env.submit('fails', { jobSet: noRetries }),
    env.submit('replaces'),
    env.submit('restarts', { annotations: { 'muster/restart-scope': 'job' } }),
  ]);
  for (const job of jobs) {
    const [first] = await job.run(...RANKS);
    await kubelet.bind(first);
    await job.until({ record: { time: { phase: 'running' } } });
  }
  expect(JSON.parse((await muster(`nodes ${node} -o json`)).out).drain).toMatchObject([
    { name: 'fails', outcome: 'Fail', savedBy: { outcome: 'RestartJob' } },
    { name: 'replaces', outcome: 'ReplacePods' },
    { name: 'restarts', outcome: 'RestartJob' },
  ]);
});

test.concurrent('render prints the pods that the operator creates, also those of a later step', async () => {
  const job = await env.submit('rendered', { jobSet: WITH_INITIALIZER });
  const [initializer] = await job.newPods(`${INITIALIZER}-0-0`);
  await job.kubelet.exit(initializer, 0);
  const pods = [initializer, ...(await job.newPods(...RANKS))];
  const input = await Promise.all([TrainJob, TrainingRuntime].map((kind) => env.client.get(kind, job.ref)));
  const { items } = JSON.parse((await muster('render -f - -o json', { input })).out);
  expect(pods).toMatchObject(items.filter(({ kind }) => kind === Pods.kind));
});

test('a listing makes as many requests for six jobs as for one', async () => {
  const proxy = await FaultyProxy.start(env.cluster.kubeconfig);
  env.onClose(() => proxy.close());
  const { namespace } = env;
  await env.client.create(TrainingRuntime, runtime({ namespace, name: 'torch' }));
  for (const index of [0, 1, 2, 3, 4, 5]) {
    const name = `counted-${index}`;
    await env.client.create(
      TrainJob,
      trainJob({ namespace, name, labels: { counted: `${index}` } }, { suspend: true }),
    );
    await eventually(`the snapshot of ${name}`, async () =>
      expect(await env.client.get(ConfigMaps, { namespace, name: snapshotName(name) })).toBeDefined(),
    );
    await muster(`wait ${name} --for suspended`);
  }
  const requestsFor = async (line: string) => {
    const before = proxy.requests.length;
    const { out } = await muster(`${line} --no-headers`, { kubeconfig: proxy.kubeconfig });
    return { jobs: out.trim().split('\n').length, requests: proxy.requests.length - before };
  };
  for (const command of ['get', 'usage']) {
    const { requests } = await requestsFor(`${command} -l counted=0`);
    expect(await requestsFor(`${command} -l counted`)).toEqual({ jobs: 6, requests });
  }
});
