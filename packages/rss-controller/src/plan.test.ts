import { expect, test } from '@jest/globals';
import type { ObservedState, Plan } from '@muster/controller-runtime';
import { RemoteShuffleService, SHUFFLE_FINALIZER } from '@muster/crd-schema';
import { shuffleController } from './controller.ts';
import { type Cluster, settled, shuffleOf, summary } from './objects/cluster.fixture.ts';
import { plan } from './plan.ts';
import { shuffleServices } from './shuffle-service-source.ts';
import { coordinatorProbe } from './uniffle/coordinator-polls.ts';

const SET = 'rss-shuffle-server-demo';
const NOW = Date.parse('2030-01-01T00:00:00Z');
const { apiVersion, kind } = RemoteShuffleService;

/** A running service of two servers at revision `old`, whose StatefulSet has `new` as its newest. */
function running(shuffleServer: object, recorded: object = {}): Cluster {
  const shuffle = shuffleOf({ shuffleServer: { replicas: 2, ...shuffleServer } });
  const cluster = settled(shuffle);
  const record = JSON.stringify({ version: 1, uid: shuffle.uid, revision: 1, ...recorded });
  cluster.put({
    apiVersion,
    kind,
    metadata: {
      name: shuffle.name,
      uid: shuffle.uid,
      finalizers: [SHUFFLE_FINALIZER],
      annotations: { 'muster/record': record },
    },
    spec: shuffle.spec,
    status: { phase: 'Running' },
  });
  for (const ordinal of [0, 1]) putServer(cluster, ordinal);
  catchUp(cluster);
  return cluster;
}

function putServer(cluster: Cluster, ordinal: number, annotations = {}): void {
  cluster.put({
    kind: 'Pod',
    metadata: {
      name: `${SET}-${ordinal}`,
      labels: { 'uniffle.apache.org/shuffle-server': 'true', 'controller-revision-hash': 'old' },
      annotations: { 'uniffle.apache.org/rss-name': 'demo', ...annotations },
    },
    status: { phase: 'Running', podIP: `10.0.0.${ordinal}` },
  });
}

/** What the StatefulSet controller reports once it has seen the last write. */
function catchUp(cluster: Cluster): void {
  cluster.edit('StatefulSet', SET, (set) => {
    set.status = {
      observedGeneration: set.metadata.generation,
      currentRevision: 'old',
      updateRevision: 'new',
    };
  });
}

function planOf({ observed }: { observed: ObservedState }): ReturnType<typeof plan> {
  const service = observed.find(shuffleServices, 'demo');
  if (!service) throw new Error('There is no service');
  return plan(service, observed, NOW);
}

/** Plans and stores one pass, and gives its writes to children. */
function reconcile(cluster: Cluster): string[] {
  const planned: Plan = planOf(cluster);
  const target = { namespace: 'spark', name: 'demo', uid: 'uid-demo' };
  const body = { ...planned.patch?.value, ...(planned.status && { status: planned.status.value }) };
  cluster.apply({
    actions: [{ verb: 'patch', resource: shuffleServices.resource, target, type: 'merge', body }],
  });
  return cluster.apply(planned);
}

test("a server that is evicted during its upgrade does not flip the StatefulSet's strategy back and forth", () => {
  const upgradeStrategy = { type: 'PartitionUpgrade', partition: 1 };
  const cluster = running({ upgradeStrategy }, { upgrade: { generation: 1, ...upgradeStrategy } });
  putServer(cluster, 1, { 'muster/drain': 'true', 'muster/evicting': 'true', 'muster/force-delete': 'true' });
  expect([reconcile(cluster), reconcile(cluster)]).toEqual([[`patch StatefulSet ${SET}`], []]);

  catchUp(cluster);
  expect(planOf(cluster).status?.value.drains).toMatchObject([{ cause: 'Eviction', step: 'Drained' }]);
  expect(cluster.get('StatefulSet', SET).spec.updateStrategy).toEqual({ type: 'OnDelete' });
});

test("an upgrade is recorded before sync is reset, and is not judged by a StatefulSet's old status", () => {
  const cluster = running({});
  cluster.edit('StatefulSet', SET, (set) => Object.assign(set.status ?? {}, { updateRevision: 'old' }));
  cluster.edit(kind, 'demo', ({ spec }) =>
    Object.assign(spec, shuffleOf({ shuffleServer: { replicas: 2, image: 'uniffle:2', sync: true } }).spec),
  );
  expect(JSON.stringify(planOf(cluster).patch?.value)).toMatch(/^\{"metadata".*FullUpgrade/);
  for (let round = 0; round < 4; round += 1) reconcile(cluster);
  expect(cluster.get(kind, 'demo')).toMatchObject({
    spec: { shuffleServer: { sync: false } },
    status: { phase: 'Upgrading', reason: expect.stringContaining('the StatefulSet to take the spec') },
  });
});

test('a server that cannot be scheduled on the host network is explained in status', () => {
  const cluster = running({});
  cluster.edit('Pod', `${SET}-1`, (pod) => {
    Object.assign(pod, { spec: { hostNetwork: true } });
    const message = "1 node(s) didn't have free ports for the requested pod ports.";
    pod.status = { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message }] };
  });
  const planned = planOf(cluster);
  expect(planned.status?.value.reason).toMatch(/-1 cannot be scheduled: .*free ports.*hostNetwork to false/);
  expect(summary(planned)).toEqual([]);
});

test('a service is planned again after the sync period, although nothing has changed', () => {
  const { observed } = running({});
  const service = observed.find(shuffleServices, 'demo');
  const requeueAt = (syncPeriodMs?: number) =>
    service && shuffleController({ syncPeriodMs }).plan(service, observed, NOW).requeueAt;
  expect([requeueAt(), requeueAt(60_000)]).toEqual([undefined, NOW + 60_000]);
});

const HUGE = 2_000_000_000;
const hugeCounts = [
  ['coordinator.count', { coordinator: { count: HUGE } }],
  ['coordinator.replicas', { coordinator: { replicas: HUGE } }],
  ['shuffleServer.replicas', { shuffleServer: { replicas: HUGE, sync: true } }],
  [
    'shuffleServer.autoscaler.hpaSpec.minReplicas',
    {
      shuffleServer: {
        sync: true,
        autoscaler: { enable: true, hpaSpec: { minReplicas: HUGE, maxReplicas: HUGE } },
      },
    },
  ],
] as const;

test.each(hugeCounts)('a huge %s changes no child of a running service, and is warned of', (path, edit) => {
  const cluster = running({});
  reconcile(cluster);
  cluster.edit(kind, 'demo', ({ spec }) => Object.assign(spec, shuffleOf(edit).spec));
  expect([reconcile(cluster), reconcile(cluster)]).toEqual([[], []]);
  expect(planOf(cluster).events?.[0]?.message).toMatch(new RegExp(`spec.${path}.* must be at most`));
});

test.each(hugeCounts)('a new service with a huge %s fails', (path, edit) => {
  const cluster = running({});
  const { spec } = shuffleOf(edit);
  cluster.put({ apiVersion, kind, metadata: { name: 'new', finalizers: [SHUFFLE_FINALIZER] }, spec });
  const service = cluster.observed.find(shuffleServices, 'new');
  const { status, actions } = plan(service, cluster.observed, NOW);
  expect([status?.value.phase, actions]).toEqual(['Failed', undefined]);
  expect(status?.value.reason).toContain(path);
  expect(shuffleController().lookups(service).length).toBeLessThan(400);
});

test.each([
  [undefined, false],
  [2, false],
  [0, true],
])(
  'with no server in the cache and %s in the API server, a deleted service is let go: %s',
  (value, isRemoved) => {
    const cluster = running({});
    cluster.edit(kind, 'demo', ({ metadata }) => void (metadata.deletionTimestamp = '2030-01-01T00:00:00Z'));
    cluster.edit('StatefulSet', SET, ({ spec }) => void (spec.replicas = 0));
    for (const ordinal of [0, 1]) cluster.delete('Pod', `${SET}-${ordinal}`);
    cluster.delete('ConfigMap', 'conf');
    const pollResult = () => (value === undefined ? undefined : { value });
    const { patch, polls } = planOf({ observed: { ...cluster.observed, pollResult } as ObservedState });
    expect([patch?.value, polls?.length]).toEqual([
      isRemoved ? { metadata: { finalizers: [] } } : undefined,
      1,
    ]);
  },
);

test('a teardown excludes its servers although no coordinator runs, as one may come back', () => {
  const cluster = running({});
  cluster.edit(kind, 'demo', ({ metadata }) => void (metadata.deletionTimestamp = '2030-01-01T00:00:00Z'));
  cluster.edit('StatefulSet', SET, ({ spec }) => void (spec.replicas = 0));
  const pollResult = (probe: unknown) => (probe === coordinatorProbe ? { value: [] } : undefined);
  cluster.apply(planOf({ observed: { ...cluster.observed, pollResult } as ObservedState }));
  expect(JSON.stringify(cluster.get('ConfigMap', 'rss-coordinator-demo'))).toMatch(/10.0.0.0-.*10.0.0.1-/);
});
