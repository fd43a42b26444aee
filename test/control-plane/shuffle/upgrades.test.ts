import { expect, test } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { Pods, StatefulSets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { ShuffleEnv } from './env.fixture.ts';
import { SET } from './service.fixture.ts';

const env = new ShuffleEnv('with-operators');
const upgrade = (service, upgradeStrategy, image = 'uniffle:v2') =>
  service.edit({ image, upgradeStrategy, sync: true });

test.concurrent.each([
  [{ type: 'FullUpgrade' }, [2, 1, 0], ['v2', 'v2', 'v2']],
  [{ type: 'PartitionUpgrade', partition: 1 }, [2, 1], ['v1', 'v2', 'v2']],
  [{ type: 'SpecificUpgrade', specificNames: [`${SET}-0`] }, [0], ['v2', 'v1', 'v1']],
  [{ type: 'FullRestart' }, [2, 1, 0], ['v1', 'v1', 'v1']],
])('%j replaces each of its servers once', async (strategy, gone, images) => {
  const service = await env.running({ replicas: 3 });
  await upgrade(service, strategy);
  await service.waitUntilSettled();
  expect([service.deletedOrdinals, await service.images()]).toEqual([gone, images]);
  expect((await service.get(StatefulSets, SET)).spec.updateStrategy).toEqual({
    type: 'RollingUpdate',
    rollingUpdate: { partition: 3 },
  });
});

test.concurrent(
  'after a specific upgrade every server keeps its revision, and any of them can be drained',
  async () => {
    const service = await env.running();
    await upgrade(service, { type: 'SpecificUpgrade', specificNames: [`${SET}-0`, `${SET}-9`] });
    await service.waitUntilSettled();
    expect((await service.event('UnknownServer')).message).toContain(`${SET}-9`);

    await Promise.all([0, 1].map((ordinal) => service.annotate(ordinal, { 'muster/drain': 'true' })));
    await eventually(() => expect(service.deletedOrdinals).toHaveLength(3));
    await service.waitUntilSettled();
    expect(await service.images()).toEqual(['v2', 'v1']);

    await service.patch(
      Pods,
      `${SET}-1`,
      { status: { phase: 'Failed', reason: 'Evicted' } },
      { subresource: 'status' },
    );
    await eventually(() => expect(service.deletedOrdinals).toHaveLength(4));
    await service.delete(RemoteShuffleService, 'demo');
    await service.waitUntilDeleted();
  },
);

test.concurrent('a restart drains as many at once as it is allowed, and no more', async () => {
  const service = await env.running({ replicas: 3 }, { annotations: { 'muster/max-draining': '2' } });
  await Promise.all([1, 2].map((ordinal) => service.server(ordinal).startApplication('spark')));
  await upgrade(service, { type: 'FullRestart' }, 'uniffle:v1');
  const { phase, drains } = await service.waitForReason(/1 application.*1 application.*1 more to drain/);
  expect([phase, drains.map(({ step }) => step)]).toEqual(['Upgrading', ['Emptying', 'Emptying', 'Queued']]);

  // An upgrade in progress does not stand in the way of deletion.
  await service.delete(RemoteShuffleService, 'demo');
  await Promise.all([1, 2].map((ordinal) => service.server(ordinal).endApplication('spark')));
  await service.waitUntilDeleted();
  expect(service.deletedWithData).toEqual([]);
});

test.concurrent.each([
  ['dead', /replacement to register with coordinator/],
  ['unpullable', /replacement, which is in ImagePullBackOff/],
])(
  'an upgrade to an image that is %s stops at the first server, and can be rolled back',
  async (tag, reason) => {
    const service = await env.running();
    await upgrade(service, { type: 'FullUpgrade' }, `uniffle:${tag}`);
    await service.waitForReason(reason);
    await upgrade(service, { type: 'FullUpgrade' }, 'uniffle:v1');
    await service.waitUntilSettled();
    expect([service.deletedOrdinals, await service.images()]).toEqual([
      [1, 1],
      ['v1', 'v1'],
    ]);
  },
);

test.concurrent('a rollback readmits the server that was being drained', async () => {
  const service = await env.running();
  await service.server(1).startApplication('spark');
  await upgrade(service, { type: 'FullUpgrade' });
  await service.waitForReason(/1 application/);
  await upgrade(service, { type: 'FullUpgrade' }, 'uniffle:v1');
  await service.waitUntilSettled();
  expect([service.deletedOrdinals, await service.excluded()]).toEqual([[], '']);
  await service.event('DrainCancelled');
});

test.concurrent('scaling by hand waits for sync, and drains what it removes', async () => {
  const service = await env.running();
  const server = service.server(1);
  await server.startApplication('spark');
  const { metadata } = await service.edit({ replicas: 1 });
  await eventually(async () =>
    expect((await service.read()).status.observedGeneration).toBe(metadata.generation),
  );
  expect((await service.get(StatefulSets, SET)).spec.replicas).toBe(2);

  await service.edit({ sync: true });
  await service.waitForReason(/1 application/);
  expect((await service.get(Pods, `${SET}-1`)).metadata.annotations).not.toHaveProperty(['muster/drain']);
  await server.endApplication('spark');
  expect([(await service.waitUntilSettled()).servers, service.deletedWithData]).toEqual([
    { wanted: 1, ready: 1, updated: 1 },
    [],
  ]);
});

test.concurrent(
  'emptiest first, a long application is named, and keeps no idle shuffle server waiting',
  async () => {
    const annotations = { 'muster/max-draining': '40%', 'muster/drain-order': 'emptiest-first' };
    const service = await env.running({ replicas: 3 }, { annotations });
    const [coordinator] = service.runtime.running('rss-coordinator');
    await coordinator.registerApplication('long', 'etl');
    await service.server(1).startApplication('long');
    await Promise.all(['a', 'b'].map((id) => service.server(2).startApplication(id)));
    await eventually('the coordinator to list the numbers', async () =>
      expect((await coordinator.assignment()).map(({ gauge }) => gauge).sort()).toEqual([0, 1, 2]),
    );
    await upgrade(service, { type: 'FullUpgrade' });
    const status = await service.waitForReason(
      /1 of 3 shuffle servers done.*-1 waits for 1 application to finish: long \(user etl, since/,
    );
    expect([service.deletedOrdinals, status.drains[0].holders]).toEqual([
      [0],
      [{ id: 'long', user: 'etl', startedAt: expect.any(String) }],
    ]);

    await Promise.all(['a', 'b'].map((id) => service.server(2).endApplication(id)));
    await service.event('DrainPostponed');
    await eventually(() => expect(service.deletedOrdinals).toEqual([0, 2]));
    await service.server(1).endApplication('long');
    await service.waitUntilSettled();
    expect([service.deletedOrdinals, service.deletedWithData]).toEqual([[0, 2, 1], []]);
  },
);
