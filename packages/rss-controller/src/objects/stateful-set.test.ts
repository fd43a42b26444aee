import { describe, expect, it } from '@jest/globals';
import { Cluster, type Json, settled, shuffleOf, summary } from './cluster.fixture.ts';
import {
  type CachedStatefulSet,
  isServerSet,
  scaleToZero,
  serverSetOf,
  snapshotOf,
  statefulSets,
} from './index.ts';

const NAME = 'rss-shuffle-server-demo';
const PATCH = [`patch StatefulSet ${NAME}`];
const withServers = (shuffleServer: object) => shuffleOf({ shuffleServer });
const specOf = (cluster: Cluster) => cluster.get('StatefulSet', NAME).spec;
const cached = (cluster: Cluster) => cluster.observed.find(statefulSets, NAME) as CachedStatefulSet;
const edit = (cluster: Cluster, change: (spec: Json['spec']) => unknown) =>
  cluster.edit('StatefulSet', NAME, ({ spec }) => change(spec));
const mainOf = (spec: Json['spec']) => spec.template.spec?.containers[0] ?? { name: '' };
const partitioned = (partition: number) => ({ type: 'RollingUpdate', rollingUpdate: { partition } });
const autoscaler = { enable: true, hpaSpec: { minReplicas: 2, maxReplicas: 9 } };
const claim = (storage: string) => ({
  volumeClaimTemplates: [{ volumeNameTemplate: 'data', spec: { resources: { requests: { storage } } } }],
});

it('creates the StatefulSet with a partition that lets Kubernetes replace no pod', () => {
  const cluster = settled(withServers({ replicas: 3, podManagementPolicy: 'Parallel', ...claim('1Gi') }));
  const matchLabels = { app: NAME, 'uniffle.apache.org/shuffle-server': 'true' };
  expect(cluster.get('StatefulSet', NAME).metadata.labels).toEqual({
    ...matchLabels,
    'muster/managed-by': 'rss-operator',
  });
  expect(specOf(cluster)).toEqual({
    serviceName: `${NAME}-headless`,
    selector: { matchLabels },
    replicas: 3,
    updateStrategy: partitioned(3),
    podManagementPolicy: 'Parallel',
    template: expect.objectContaining({ metadata: expect.objectContaining({ labels: matchLabels }) }),
    volumeClaimTemplates: [
      { metadata: { name: 'data' }, spec: { resources: { requests: { storage: '1Gi' } } } },
    ],
  });
});

it('writes the template, the replicas and the partition in one patch, and drops what left the spec', () => {
  const cluster = settled(withServers({ nodeSelector: { disk: 'ssd' }, env: [{ name: 'OLD', value: '1' }] }));
  const next = withServers({ image: 'uniffle:2', replicas: 4 });
  expect(cluster.servers(next).isUpToDate).toBe(false);
  expect(cluster.apply(cluster.servers(next))).toEqual(PATCH);
  expect(specOf(cluster)).toMatchObject({ replicas: 4, updateStrategy: partitioned(4) });
  expect(specOf(cluster).template).toEqual(serverSetOf(next).template);
  expect(cluster.servers(next)).toMatchObject({ isUpToDate: true, actions: [] });
});

it('switches to OnDelete and back without touching the template', () => {
  const shuffle = shuffleOf();
  const cluster = settled(shuffle);
  const plan = cluster.servers(shuffle, { onDelete: true });
  expect(plan).toMatchObject({
    isUpToDate: true,
    actions: [{ body: { spec: expect.not.objectContaining({ template: expect.anything() }) } }],
  });
  cluster.apply(plan);
  expect(specOf(cluster).updateStrategy).toEqual({ type: 'OnDelete' });
  cluster.settle(shuffle);
  expect(specOf(cluster).updateStrategy).toEqual(partitioned(1));
});

describe('with an autoscaler', () => {
  const shuffle = withServers({ replicas: 7, autoscaler });

  it('starts at its minimum, never writes replicas, and follows with the partition', () => {
    const cluster = settled(shuffle);
    expect(specOf(cluster).replicas).toBe(2);
    edit(cluster, (spec) => (spec.replicas = 5));
    const plan = cluster.servers(withServers({ autoscaler, image: 'uniffle:2' }));
    expect(JSON.stringify(plan.actions)).not.toContain('replicas');
    cluster.apply(plan);
    expect(specOf(cluster)).toMatchObject({ replicas: 5, updateStrategy: partitioned(5) });
  });

  it('keeps the number that it chose when it is turned off, until the next sync', () => {
    const cluster = settled(shuffle);
    const lastSynced = [serverSetOf(shuffle), snapshotOf(cached(cluster), shuffle)];
    edit(cluster, (spec) => Object.assign(spec, { replicas: 5, updateStrategy: partitioned(5) }));
    const off = withServers({ replicas: 7 });
    for (const wanted of lastSynced) expect(cluster.servers(off, { wanted }).actions).toEqual([]);
    cluster.settle(off);
    expect(specOf(cluster).replicas).toBe(7);
  });

  it('is deleted as the StatefulSet is scaled to zero', () => {
    const cluster = settled(shuffle);
    expect(cluster.apply(scaleToZero(shuffle, cluster.observed))).toEqual([
      `delete HorizontalPodAutoscaler ${NAME}`,
      ...PATCH,
    ]);
    expect([specOf(cluster).replicas, summary(scaleToZero(shuffle, cluster.observed))]).toEqual([0, []]);
    expect(summary(scaleToZero(shuffle, new Cluster().observed))).toEqual([]);
  });
});

describe('a live template', () => {
  const shuffle = withServers({
    securityContext: { fsGroup: 1 },
    hostPathMounts: { '/a': '/1', '/b': '/2' },
    resources: { limits: { cpu: '0.5' } },
  });

  it('is not rewritten for defaults, spelling, the order of host paths or a rollout restart', () => {
    const cluster = settled(shuffle);
    edit(cluster, (spec) => {
      const { spec: pod, metadata } = spec.template;
      Object.assign(pod ?? {}, {
        restartPolicy: 'Always',
        serviceAccount: NAME,
        terminationGracePeriodSeconds: 30,
      });
      Object.assign(metadata?.annotations ?? {}, { 'kubectl.kubernetes.io/restartedAt': 'today' });
      Object.assign(mainOf(spec), {
        resources: { limits: { cpu: '500m' } },
        terminationMessagePolicy: 'File',
        lifecycle: {
          preStop: { exec: { command: ['/bin/sh', '-c', 'rm -rf /2/rssdata/*;rm -rf /1/rssdata/*'] } },
        },
      });
      Object.assign(pod?.initContainers?.[0] ?? {}, {
        command: ['sh', '-c', 'chown -R 0:1 /2;chown -R 0:1 /1'],
      });
      [pod?.volumes, mainOf(spec).volumeMounts, pod?.initContainers?.[0]?.volumeMounts].forEach((list) =>
        list?.reverse(),
      );
    });
    expect(cluster.servers(shuffle)).toMatchObject({ isUpToDate: true, actions: [] });
  });

  it('is repaired from the last sync when it is edited or deleted, without what has not been synced', () => {
    const cluster = settled(shuffle);
    const [before, wanted] = [specOf(cluster), snapshotOf(cached(cluster))];
    const unsynced = withServers({ image: 'uniffle:2', replicas: 9 });
    edit(cluster, (spec) => Object.assign(mainOf(spec), { image: 'edited', workingDir: '/' }));
    cluster.apply(cluster.servers(unsynced, { wanted }));
    expect(specOf(cluster)).toEqual(before);
    cluster.delete('StatefulSet', NAME);
    cluster.apply(cluster.servers(unsynced, { wanted }));
    expect(specOf(cluster)).toEqual(before);
  });

  it('is left as admission rewrote it, and still repaired after an edit', () => {
    const cluster = settled(shuffle);
    const admit = (spec: Json['spec']) => (mainOf(spec).image = 'mirror/uniffle:1');
    edit(cluster, admit);
    // Admission undoes our patch, so only its annotations are stored and the generation stays.
    const [patch] = cluster.servers(shuffle).actions ?? [];
    cluster.apply({
      actions: patch?.verb === 'patch' ? [{ ...patch, body: { metadata: patch.body.metadata } }] : [],
    });
    expect(cluster.settle(shuffle)).toEqual(PATCH);
    expect([cluster.servers(shuffle).isUpToDate, mainOf(specOf(cluster)).image]).toEqual([
      true,
      'mirror/uniffle:1',
    ]);
    edit(cluster, (spec) => (mainOf(spec).image = 'edited'));
    expect(cluster.servers(shuffle).isUpToDate).toBe(false);
  });
});

describe('a field that a StatefulSet cannot change', () => {
  it('is reported with its fix, while the rest is applied', () => {
    const cluster = settled(withServers(claim('1Gi')));
    expect(cluster.servers(withServers(claim('1024Mi'))).problems).toEqual([]);
    const next = withServers({ ...claim('2Gi'), podManagementPolicy: 'Parallel', image: 'uniffle:2' });
    expect(cluster.settle(next)).toEqual(PATCH);
    expect(cluster.servers(next)).toMatchObject({
      isUpToDate: true,
      problems: [
        {
          reason: 'ImmutableField',
          message: expect.stringMatching(/volumeClaimTemplates and podManagementPolicy.*--cascade=orphan/),
        },
      ],
    });
  });

  it('holds back a template that mounts a claim which the StatefulSet lacks', () => {
    const next = withServers({ ...claim('1Gi'), volumeMounts: [{ name: 'data', mountPath: '/data' }] });
    expect(settled(shuffleOf()).servers(next)).toMatchObject({
      isUpToDate: false,
      actions: [],
      problems: [{ reason: 'ImmutableField' }],
    });
  });
});

describe('a recorded server set', () => {
  const good = serverSetOf(withServers(claim('1Gi')));
  const withPod = (spec: object) => ({ ...good, template: { spec: { ...good.template.spec, ...spec } } });

  it('is accepted, even with fields of a later Kubernetes', () => {
    expect([JSON.parse(JSON.stringify(good)), withPod({ future: true })].map(isServerSet)).toEqual([
      true,
      true,
    ]);
  });

  it.each<[string, unknown]>([
    ['nothing', undefined],
    ['negative replicas', { ...good, replicas: -1 }],
    ['no container', withPod({ containers: [] })],
    ['a null container', withPod({ containers: [null] })],
    ['volumes that are no list', withPod({ volumes: 'all' })],
    ['a claim with no name', { ...good, volumeClaimTemplates: [{ metadata: {}, spec: {} }] }],
    ['endless nesting', withPod({ future: JSON.parse('['.repeat(5000) + ']'.repeat(5000)) })],
  ])('is refused with %s', (_, value) => {
    expect(isServerSet(value)).toBe(false);
  });
});
