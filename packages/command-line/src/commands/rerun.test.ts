import { expect, it } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';

const main = {
  name: 'pytorch',
  image: 'train:1',
  env: [
    { name: 'LR', value: '1' },
    { name: 'DEBUG', value: '1' },
  ],
};
const proxy = { name: 'proxy', image: 'proxy:1' };

function stored({ metadata = {}, spec = {}, pod = {}, podMetadata = {}, name = 'mnist' } = {}) {
  const template = { metadata: podMetadata, spec: { containers: [proxy, main], ...pod } };
  return {
    metadata: { name, namespace: 'lab', uid: 'job', resourceVersion: '1', ...metadata },
    spec: { pytorchReplicaSpecs: { Master: { template }, worker: { replicas: 2, template } }, ...spec },
    status: { conditions: [{ type: 'Failed', status: 'True' }] },
  };
}

async function rerun(job: ReturnType<typeof stored>, flags = '', others = {}) {
  const server = await serve({ pytorchjobs: [job], ...others });
  const line = `rerun --dry-run ${job.metadata.name} -o json ${flags}`;
  const { out, err, code } = await server.muster(...line.trim().split(' ')).ended;
  return { copy: out && JSON.parse(out), err, code };
}

it('changes the image and the variables of the main containers, and the counts', async () => {
  const flags = '--image train:2 --env LR=a=b- --env DEBUG- -e NEW= --replicas WORKER=8';
  const { copy, err } = await rerun(stored(), flags);
  const env = [
    { name: 'LR', value: 'a=b-' },
    { name: 'NEW', value: '' },
  ];
  const template = {
    metadata: {},
    spec: { containers: [proxy, { name: 'pytorch', image: 'train:2', env }] },
  };
  expect(copy.spec.pytorchReplicaSpecs).toEqual({
    Master: { replicas: 1, template },
    Worker: { replicas: 8, template },
  });
  expect(err).toBe('');
});

it("changes a named container's image, and leaves out a type with no replicas", async () => {
  const { copy } = await rerun(stored(), '--image proxy=proxy:2 --replicas worker=0');
  expect(Object.keys(copy.spec.pytorchReplicaSpecs)).toEqual(['Master']);
  expect(copy.spec.pytorchReplicaSpecs.Master.template.spec.containers).toEqual([
    { ...proxy, image: 'proxy:2' },
    main,
  ]);
});

const queued = stored({
  metadata: {
    finalizers: ['example.com/hold'],
    ownerReferences: [{ uid: 'pipeline' }],
    labels: {
      team: 'vision',
      'kueue.x-k8s.io/queue-name': 'gpus',
      'kueue.x-k8s.io/prebuilt-workload-name': 'w',
      'app.kubernetes.io/instance': 'app',
      'kustomize.toolkit.fluxcd.io/name': 'jobs',
    },
    annotations: {
      'muster/stall-timeout': '5m',
      'muster/record': '{}',
      'muster/restart-requested': 'now',
      'kubectl.kubernetes.io/last-applied-configuration': '{}',
      'argocd.argoproj.io/tracking-id': 'app',
      'meta.helm.sh/release-name': 'jobs',
    },
  },
  spec: { runPolicy: { suspend: true, backoffLimit: 2 } },
  podMetadata: {
    annotations: { 'kueue.x-k8s.io/workload': 'w', 'kueue.x-k8s.io/podset-required-topology': 'rack' },
  },
  pod: {
    nodeSelector: { disk: 'ssd', flavor: 'spot' },
    tolerations: [{ key: 'spot' }],
    schedulingGates: [{ name: 'kueue.x-k8s.io/topology' }],
  },
});

it('drops what belongs to the stored object, to Kueue and to GitOps tools', async () => {
  const podSets = ['master', 'worker'].map((name) => ({
    name,
    template: { spec: { nodeSelector: { disk: 'ssd' } } },
  }));
  const { copy, err } = await rerun(queued, '', {
    workloads: [{ metadata: { name: 'w' }, spec: { podSets } }],
  });
  expect(Object.keys(copy)).toEqual(['apiVersion', 'kind', 'metadata', 'spec']);
  expect(copy.metadata).toEqual({
    name: 'mnist-rerun-1',
    namespace: 'lab',
    labels: { team: 'vision', 'kueue.x-k8s.io/queue-name': 'gpus' },
    annotations: { 'muster/stall-timeout': '5m' },
  });
  expect(copy.spec.runPolicy).toEqual({ backoffLimit: 2 });
  expect(copy.spec.pytorchReplicaSpecs.Worker.template).toEqual({
    metadata: { annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } },
    spec: { containers: [proxy, main], nodeSelector: { disk: 'ssd' } },
  });
  expect(err).toBe('');
});

it("warns if Kueue's placement cannot be told from the user's, or the spec names an old replica", async () => {
  expect((await rerun(queued)).err).toContain('keeps any nodeSelector and tolerations that Kueue added');
  expect((await rerun(stored(), '--env HOST=mnist-master-0')).err).toContain('still names mnist-master-0');
});

it('numbers reruns past those of any kind, and cuts the name to fit the longest replica name', async () => {
  const tfjobs = [{ metadata: { name: 'mnist-rerun-4' } }, { metadata: { name: 'other-rerun-9' } }];
  expect((await rerun(stored({ name: 'mnist-rerun-2' }), '', { tfjobs })).copy.metadata.name).toBe(
    'mnist-rerun-5',
  );
  const { copy } = await rerun(stored({ name: 'a'.repeat(54) }), '--replicas worker=101');
  expect(`${copy.metadata.name}-worker-100`).toBe(`${'a'.repeat(44)}-rerun-1-worker-100`);
});

it('resizes a gang of all pods, and an elastic range of one size', async () => {
  const spec = { runPolicy: { schedulingPolicy: { minAvailable: 3 } }, elasticPolicy: { minReplicas: 2 } };
  expect((await rerun(stored({ spec }), '--replicas worker=1')).copy.spec).toMatchObject({
    runPolicy: { schedulingPolicy: { minAvailable: 2 } },
    elasticPolicy: { minReplicas: 1, maxReplicas: 1 },
  });
});

it.each([
  ['--image a=b=c', {}, /--image 'a=b=c': write IMAGE/],
  ['--image nope=b', {}, /--image nope=b: .* are proxy, pytorch/],
  ['--env LR', {}, /--env 'LR': write KEY=VALUE/],
  ['--env NOPE-', {}, /--env NOPE-: no main container sets NOPE/],
  ['--replicas 4', {}, /--replicas '4': write TYPE=N/],
  ['--replicas ps=1', {}, /--replicas ps=1: .* are Master, Worker/],
  ['--replicas master=2', {}, /--replicas master=2: .*must be set to 1/],
  [
    '--replicas worker=9',
    { elasticPolicy: { minReplicas: 1, maxReplicas: 4 } },
    /--replicas: .* 1 to 4 workers/,
  ],
  [
    '--replicas worker=0',
    { runPolicy: { schedulingPolicy: { minAvailable: 2 } } },
    /--replicas: .*minAvailable is 2/,
  ],
  ['--name Big', {}, /--name 'Big': .*lower-case/],
  ['--name mnist', {}, /is taken; choose another with --name/],
  [
    '--image b',
    { runPolicy: { backoffLimit: -1 } },
    /cannot rerun pytorchjob\/mnist: spec.runPolicy.backoffLimit/,
  ],
])('refuses %s for the spec %j', async (flags, spec, why) => {
  expect(await rerun(stored({ spec }), flags)).toEqual({
    copy: '',
    err: expect.stringMatching(why),
    code: 1,
  });
});
