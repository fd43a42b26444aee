import { expect, test } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps, Deployments, Pods, ServiceAccounts, StatefulSets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { scrape } from '../training/metrics.fixture.ts';
import { ShuffleEnv } from './env.fixture.ts';
import { SET } from './service.fixture.ts';

const env = new ShuffleEnv('with-operators');
const drain = { 'muster/drain': 'true' };

test.concurrent(
  'a healthy shuffle server that someone deletes is excluded, waited for, and then replaced',
  async () => {
    const service = await env.running();
    const server = service.server(0);
    await server.startApplication('spark');
    await expect(service.delete(Pods, `${SET}-0`)).rejects.toThrow(`${SET}-0`);

    const status = await service.waitForReason(/1 application to finish/);
    expect(status.drains).toMatchObject([
      { pod: `${SET}-0`, cause: 'Request', step: 'Emptying', serverIds: [server.id], applications: 1 },
    ]);
    expect(status.targetKeys).toEqual([
      expect.stringMatching(new RegExp(`^${SET}-\\w+/${SET}-0/127\\.[\\d.]+:19997$`)),
    ]);
    expect(await service.excluded()).toBe(server.id);
    expect((await service.runtime.running('rss-coordinator')[0].assignment()).map(({ id }) => id)).toEqual([
      service.server(1).id,
    ]);

    await server.endApplication('spark');
    expect((await service.waitUntilSettled()).targetKeys).toBeUndefined();
    expect([service.deletedOrdinals, service.deletedWithData, await service.excluded()]).toEqual([
      [0],
      [],
      '',
    ]);
    await service.event('ServerReplaced');
    const metric = await scrape(await env.sharedOperator());
    expect(
      metric('muster_shuffle_drains_finished_total', {
        service_namespace: service.namespace,
        outcome: 'Empty',
      }),
    ).toBe(1);
    expect(metric('muster_shuffle_drain_duration_seconds_sum', { cause: 'Request' })).toBeGreaterThan(0);
  },
);

test.concurrent.each([
  ['absent', 'refuses connections'],
  ['garbled', 'not JSON'],
  ['huge', 'larger than'],
])('a shuffle server whose replies are %s stays until the override', async (replies, why) => {
  const service = await env.running({ replicas: 1 });
  await service.server(0).setReplies(replies);
  await service.annotate(0, drain);
  await service.waitForReason(new RegExp(`${why}.*muster/force-delete`));
  expect(service.deletedOrdinals).toEqual([]);

  await service.annotate(0, { 'muster/force-delete': 'true' });
  await service.waitUntilSettled();
  expect([service.deletedOrdinals, (await service.event('DrainOverridden')).type]).toEqual([[0], 'Warning']);
});

test.concurrent('past its deadline a busy shuffle server is deleted, with a warning', async () => {
  const service = await env.running({ replicas: 1 });
  await service.server(0).startApplication('spark');
  await service.annotate(0, drain);
  await service.waitForReason(/1 application/);
  await service.edit({}, { annotations: { 'muster/drain-deadline': '1s' } });
  await service.waitUntilSettled();
  expect([service.deletedWithData, (await service.event('DrainDeadlineExceeded')).type]).toEqual([
    [`${SET}-0`],
    'Warning',
  ]);
});

test.concurrent(
  "an autoscaler's scale-in keeps the exclusion until it is undone or the pod is gone",
  async () => {
    const service = await env.running({
      autoscaler: { enable: true, hpaSpec: { minReplicas: 1, maxReplicas: 3 } },
    });
    const scale = (replicas) =>
      service.patch(StatefulSets, SET, { spec: { replicas } }, { subresource: 'scale' });
    await scale(2);
    // The stand-in starts before its pod's status is stored, and a pod that is not running is released without a drain.
    await eventually('the second shuffle server to be ready', async () =>
      expect((await service.read()).status.servers).toMatchObject({ ready: 2 }),
    );
    const server = service.server(1);
    await server.startApplication('spark');

    await scale(1);
    expect((await service.waitForReason(/1 application/)).drains).toMatchObject([
      { pod: `${SET}-1`, cause: 'ScaleIn' },
    ]);
    await service.edit({}, { labels: { unrelated: 'edit' } });
    expect(await service.excluded()).toBe(server.id);
    await scale(2);
    expect([
      (await service.waitUntilSettled()).targetKeys,
      await service.excluded(),
      service.deletedOrdinals,
    ]).toEqual([undefined, '', []]);

    await scale(1);
    await service.waitForReason(/1 application/);
    await server.endApplication('spark');
    await service.waitUntilSettled();
    expect([service.deletedOrdinals, service.deletedWithData, await service.excluded()]).toEqual([
      [1],
      [],
      '',
    ]);
  },
);

test.concurrent(
  'the exclude file and the record are put back when someone overwrites them in mid-drain',
  async () => {
    const service = await env.running({ replicas: 1 });
    const server = service.server(0);
    await server.startApplication('spark');
    await service.annotate(0, drain);
    const [{ since }] = (await service.waitForReason(/1 application/)).drains;
    await service.patch(ConfigMaps, 'rss-coordinator-demo', { data: { exclude_nodes: 'other' } });
    await service.edit({}, { annotations: { 'muster/record': null } });
    await service.event('RecordRestored');
    await eventually(async () => expect(await service.excluded()).toBe(server.id));
    expect((await service.waitForReason(/1 application/)).drains[0].since).toBe(since);
  },
);

test.concurrent(
  'a deleted StatefulSet comes back as last synced, and its servers are drained into it',
  async () => {
    const service = await env.running();
    await service.edit({ image: 'uniffle:unsynced', replicas: 5 });
    await service.server(0).startApplication('spark');
    const first = service.server(0);
    await service.delete(StatefulSets, SET);
    await service.waitForReason(/1 application/);
    await first.endApplication('spark');
    await eventually(() => expect(service.deletedOrdinals).toEqual([0, 1]));
    await service.waitUntilSettled();
    expect([await service.images(), service.deletedWithData]).toEqual([['v1', 'v1'], []]);
  },
);

test.concurrent(
  "a teardown counts only its own pods, survives a missing exclude file, and keeps others' finalizers",
  async () => {
    const [service, namesake] = await Promise.all([
      env.running({}, { finalizers: ['example.com/x'] }),
      env.running({ replicas: 1 }),
    ]);
    const server = service.server(0);
    await server.startApplication('spark');
    await service.delete(RemoteShuffleService, 'demo');
    await eventually(() => expect(service.deletedOrdinals).toEqual([1]));
    await service.delete(ConfigMaps, 'rss-coordinator-demo');
    // The status may still be the one from before the operator saw that pod's deletion.
    await eventually(async () => {
      const status = await service.waitForReason(/1 application/);
      expect([status.phase, status.deletedKeys]).toEqual([
        'Terminating',
        [expect.stringContaining(`/${SET}-1/`)],
      ]);
    });

    await server.endApplication('spark');
    await eventually(async () =>
      expect((await service.read()).metadata.finalizers).toEqual(['example.com/x']),
    );
    expect([
      service.deletedWithData,
      namesake.deletedOrdinals,
      await service.get(ConfigMaps, 'rss-coordinator-demo'),
    ]).toEqual([[], [], undefined]);
    expect((await service.get(ConfigMaps, 'conf')).metadata.labels ?? {}).not.toHaveProperty([
      'uniffle.apache.org/owner-label',
    ]);
  },
);

test.concurrent(
  'deleting a RemoteShuffleService and orphaning its children leaves the shuffle servers running',
  async () => {
    const service = await env.running({ replicas: 1 });
    await service.delete(RemoteShuffleService, 'demo', { propagationPolicy: 'Orphan' });
    await eventually(async () => expect(await service.read()).toBeUndefined());
    expect([service.deletedOrdinals, (await service.get(StatefulSets, SET)).spec.replicas]).toEqual([[], 1]);
  },
);

test.concurrent(
  'a new RemoteShuffleService adopts every orphan of an earlier one, and restarts no shuffle server',
  async () => {
    const service = await env.running({ replicas: 1 });
    await service.delete(RemoteShuffleService, 'demo', { propagationPolicy: 'Orphan' });
    await eventually(async () => expect(await service.read()).toBeUndefined());
    const { metadata } = await service.create({ replicas: 1 });
    const children = [
      [StatefulSets, SET],
      [ServiceAccounts, SET],
      [ConfigMaps, 'rss-coordinator-demo'],
      [Deployments, 'rss-coordinator-demo-0'],
    ];
    await eventually('the orphans to be adopted', async () => {
      const found = await Promise.all(children.map(([resource, name]) => service.get(resource, name)));
      expect(found.map((each) => each.metadata.ownerReferences?.[0].uid)).toEqual(
        children.map(() => metadata.uid),
      );
    });
    await service.waitUntilSettled();
    expect(service.deletedOrdinals).toEqual([]);
  },
);

test.concurrent(
  'a teardown that has lost its exclude file stops the coordinator before any shuffle server goes',
  async () => {
    const service = await env.running({ replicas: 1 });
    await service.server(0).startApplication('spark');
    await service.delete(RemoteShuffleService, 'demo');
    await service.waitForReason(/1 application/);
    await service.delete(ConfigMaps, 'rss-coordinator-demo');
    await eventually('the coordinator to stop', () =>
      expect(service.runtime.running('rss-coordinator')).toEqual([]),
    );
    expect(service.deletedOrdinals).toEqual([]);
    await service.server(0).endApplication('spark');
    await service.waitUntilDeleted();
    expect(service.deletedWithData).toEqual([]);
  },
);
