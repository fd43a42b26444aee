import { describe, expect, test } from '@jest/globals';
import { describeWrite } from '@muster/controller-runtime/sandbox';
import { RemoteShuffleService, SHUFFLE_FINALIZER } from '@muster/crd-schema';
import { shuffleController } from './controller.ts';
import { LISTED_POLL } from './drain/observe-coordinators.ts';
import { NOW, shuffleOf, summary } from './objects/cluster.fixture.ts';
import { catchUp, putServer, reconcile, recordOf, running, SET } from './running.fixture.ts';
import { shuffleServices } from './shuffle-service-source.ts';

const { apiVersion, kind } = RemoteShuffleService;
const TERMINATING = { metadata: { deletionTimestamp: '2030-01-01T00:00:00Z' } };

test("a shuffle server that is evicted during its upgrade does not flip the StatefulSet's strategy back and forth", () => {
  const upgradeStrategy = { type: 'PartitionUpgrade', partition: 1 };
  const cluster = running({ upgradeStrategy }, { upgrade: { generation: 1, ...upgradeStrategy } });
  putServer(cluster, 1, { 'muster/drain': 'true', 'muster/evicting': 'true', 'muster/force-delete': 'true' });
  expect([reconcile(cluster), reconcile(cluster)]).toEqual([[`patch StatefulSet ${SET}`], []]);

  catchUp(cluster);
  expect(cluster.sandbox.plan().status?.value.drains).toMatchObject([{ cause: 'Eviction', step: 'Drained' }]);
  expect(cluster.get('StatefulSet', SET).spec.updateStrategy).toEqual({ type: 'OnDelete' });
});

test("an upgrade is recorded before sync is reset, and is not judged by a StatefulSet's old status", () => {
  const cluster = running({});
  cluster.edit('StatefulSet', SET, (set) => Object.assign(set.status ?? {}, { updateRevision: 'old' }));
  cluster.edit(kind, 'demo', ({ spec }) =>
    Object.assign(spec, shuffleOf({ shuffleServer: { replicas: 2, image: 'uniffle:2', sync: true } }).spec),
  );
  expect(JSON.stringify(cluster.sandbox.plan().patch?.value)).toMatch(/^\{"metadata".*FullUpgrade/);
  for (let round = 0; round < 4; round += 1) reconcile(cluster);
  expect(cluster.get(kind, 'demo')).toMatchObject({
    spec: { shuffleServer: { sync: false } },
    status: { phase: 'Upgrading', reason: expect.stringContaining('the StatefulSet to take the spec') },
  });
});

test('a shuffle server that cannot be scheduled on the host network is explained in status', () => {
  const cluster = running({});
  cluster.edit('Pod', `${SET}-1`, (pod) => {
    Object.assign(pod, { spec: { hostNetwork: true } });
    const message = "1 node(s) didn't have free ports for the requested pod ports.";
    pod.status = { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message }] };
  });
  const planned = cluster.sandbox.plan();
  expect(planned.status?.value.reason).toMatch(/-1 cannot be scheduled: .*free ports.*hostNetwork to false/);
  expect(summary(planned)).toEqual([]);
});

test('while its ConfigMap has yet to take the settings, the status says so', () => {
  const cluster = running({});
  cluster.edit('ConfigMap', 'conf', ({ data }) => (data['server.conf'] = ''));
  expect(cluster.sandbox.plan().status?.value.reason).toContain('settings to be stored in ConfigMap conf');
});

test('a RemoteShuffleService is reconciled again after the sync period, although nothing has changed', () => {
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

test.each(hugeCounts)(
  'a huge %s changes no child of a running RemoteShuffleService, and is warned of',
  (path, edit) => {
    const cluster = running({});
    reconcile(cluster);
    cluster.edit(kind, 'demo', ({ spec }) => Object.assign(spec, shuffleOf(edit).spec));
    expect([reconcile(cluster), reconcile(cluster)]).toEqual([[], []]);
    expect(cluster.sandbox.plan().events?.[0]?.message).toMatch(new RegExp(`spec.${path}.* must be at most`));
  },
);

test.each(hugeCounts)('a new RemoteShuffleService with a huge %s fails', (path, edit) => {
  const cluster = running({});
  const { spec } = shuffleOf(edit);
  cluster.put({ apiVersion, kind, metadata: { name: 'new', finalizers: [SHUFFLE_FINALIZER] }, spec });
  const service = cluster.observed.find(shuffleServices, 'new');
  const { status, actions } = cluster.sandbox.plan('new');
  expect([status?.value.phase, actions]).toEqual(['Failed', undefined]);
  expect(status?.value.reason).toContain(path);
  expect(shuffleController().lookups(service).length).toBeLessThan(400);
});

test.each([
  [undefined, false],
  [2, false],
  [0, true],
])(
  'with no shuffle server in the cache and %s in the API server, the finalizer is removed: %s',
  (value, isRemoved) => {
    const cluster = running({});
    cluster.sandbox.edit(RemoteShuffleService, 'demo', TERMINATING);
    cluster.edit('StatefulSet', SET, ({ spec }) => void (spec.replicas = 0));
    for (const ordinal of [0, 1]) cluster.delete('Pod', `${SET}-${ordinal}`);
    cluster.delete('ConfigMap', 'conf');
    reconcile(cluster);
    if (value !== undefined) cluster.sandbox.setPollResult(cluster.sandbox.polls[0].key, value);
    const { patch, polls } = cluster.sandbox.plan();
    expect([patch?.value, polls?.length]).toEqual([
      isRemoved ? { metadata: { finalizers: [] } } : undefined,
      1,
    ]);
  },
);

test('a teardown excludes its shuffle servers although no coordinator runs, as one may come back', () => {
  const cluster = running({});
  cluster.sandbox.edit(RemoteShuffleService, 'demo', TERMINATING);
  cluster.edit('StatefulSet', SET, ({ spec }) => void (spec.replicas = 0));
  reconcile(cluster);
  cluster.sandbox.setPollResult(LISTED_POLL, { pods: [], deployments: [], replies: [] });
  reconcile(cluster);
  expect(JSON.stringify(cluster.get('ConfigMap', 'rss-coordinator-demo'))).toMatch(/10.0.0.0-.*10.0.0.1-/);
});

test('a status that has not changed is not written again', () => {
  const { sandbox } = running({});
  expect(sandbox.settle().map(describeWrite)).toContain(`status ${kind} demo`);
  sandbox.now += 60_000;
  expect(sandbox.reconcile()).toEqual([]);
});

describe('a record that a later release wrote', () => {
  test.each([
    ['is running', {}],
    ['is being deleted', TERMINATING],
  ])('with a newer version stops every write to a RemoteShuffleService that %s', (_, patch) => {
    const cluster = running({}, { version: 2 });
    cluster.sandbox.edit(RemoteShuffleService, 'demo', patch);
    cluster.delete('Deployment', 'rss-coordinator-demo-0');
    putServer(cluster, 1, { 'muster/drain': 'true', 'muster/force-delete': 'true' });
    expect(cluster.sandbox.settle()).toEqual([]);
    expect(cluster.sandbox.events.at(-1)).toMatchObject({
      type: 'Warning',
      reason: 'RecordVersionUnsupported',
    });
  });

  test('keeps its unknown fields, at every level, as a drain moves on', () => {
    const upgrade = { generation: 1, type: 'FullUpgrade', later: 'in the upgrade' };
    const drain = {
      pod: `${SET}-1`,
      uid: 'uid-1',
      key: '',
      cause: 'Upgrade',
      startedAt: NOW,
      toNewest: true,
    };
    const drains = [{ ...drain, step: 'Identifying', ids: [], later: 'in the drain' }];
    const cluster = running({}, { later: 'at the top', upgrade, drains });
    putServer(cluster, 1, { 'muster/force-delete': 'true' });
    reconcile(cluster);
    catchUp(cluster);
    expect(reconcile(cluster)).toContain(`delete Pod ${SET}-1`);
    reconcile(cluster);
    expect(recordOf(cluster)).toMatchObject({
      later: 'at the top',
      upgrade,
      drains: [{ step: 'Replacing', later: 'in the drain' }],
    });
  });
});
