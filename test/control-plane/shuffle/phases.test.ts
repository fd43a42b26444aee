import { describe, expect, test } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps, StatefulSets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { hasCorpus } from '../corpus.fixture.ts';
import { waitUntilIdle, scrape } from '../training/metrics.fixture.ts';
import { ShuffleEnv } from './env.fixture.ts';
import { configuration, SET } from './service.fixture.ts';

// No webhook runs here, and each test has an operator of its own to stop and start.
function scenarios(cluster, more) {
  const env = new ShuffleEnv(cluster);
  const startOperator = (service) => env.startOperatorFor(service, ['--leader-election=false', '--v=5']);
  const running = async (server) => {
    const service = await env.prepare();
    const operator = await startOperator(service);
    return { operator, service: await env.running(server, {}, service) };
  };
  const writes = async (operator) => {
    const metric = await scrape(operator);
    return ['POST', 'PUT', 'PATCH', 'DELETE'].reduce(
      (sum, method) => sum + metric('rest_client_requests_total', { method }),
      0,
    );
  };

  test.concurrent(
    'an unchanged RemoteShuffleService causes no writes, and gets its finalizer without the webhook',
    async () => {
      const { operator: first, service } = await running();
      await first.stop();
      const operator = await startOperator(service);
      const reconciles = await waitUntilIdle(operator);
      const [before, { metadata }] = [await writes(operator), await service.read()];
      await service.edit({}, { labels: { touched: 'x' } });
      await waitUntilIdle(operator, reconciles);
      expect([await writes(operator), metadata.finalizers]).toEqual([before, ['WaitingShuffleServer']]);
      // Uniffle's CRD prunes status fields, so the stored status looks out of date until one write has shown otherwise.
      expect(before).toBe(cluster === 'upstream-crds' ? 1 : 0);
    },
  );

  test.concurrent(
    'a missing ConfigMap or key shows in status, and the status recovers once it is added',
    async () => {
      const service = await env.prepare();
      await startOperator(service);
      await service.create();
      expect((await service.waitForReason(/ConfigMap conf/)).phase).toBe('Pending');
      await service.configure({ ...configuration, 'server.conf': undefined });
      await service.waitForReason(/server\.conf/);
      await service.patch(ConfigMaps, 'conf', { data: configuration });
      await service.waitUntilSettled();
      expect(await service.images()).toEqual(['v1', 'v1']);
    },
  );

  test.concurrent(
    'a restart asked for while the operator is away, and interrupted again, happens exactly once',
    async () => {
      const { operator, service } = await running();
      await operator.kill();
      await service.server(0).startApplication('spark');
      await service.edit({ sync: true, upgradeStrategy: { type: 'FullRestart' } });
      const second = await startOperator(service);
      expect(await service.waitForReason(/-0 waits for 1 application/)).toMatchObject({
        phase: 'Upgrading',
        deletedKeys: [expect.stringContaining(`/${SET}-1/`)],
      });
      await second.kill();
      await service.server(0).endApplication('spark');
      await startOperator(service);
      await service.waitUntilSettled();
      expect([service.deletedOrdinals, service.deletedWithData]).toEqual([[1, 0], []]);
    },
  );

  more({ env, startOperator, running });
}

describe('on our CRD', () =>
  scenarios('shared', ({ env, startOperator, running }) => {
    test.concurrent('kubectl can wait for Ready, and another namespace is left alone', async () => {
      const other = await env.prepare();
      await other.configure();
      await other.create();
      const { service } = await running();
      await env.cluster.kubectl([
        'wait',
        '-n',
        service.namespace,
        '--for=condition=Ready',
        'rss/demo',
        '--timeout=60s',
      ]);
      expect((await service.read()).status).toMatchObject({
        coordinators: { wanted: 1, ready: 1 },
        servers: { wanted: 2, ready: 2 },
      });
      expect((await other.read()).status).toBeUndefined();
    });

    test.concurrent(
      'a broken overlay holds a sync back, rather than being dropped from the template',
      async () => {
        const { service } = await running();
        await service.edit(
          { image: 'uniffle:v2', sync: true },
          { annotations: { 'muster/server-pod-patch': '{spec: {typo: 1}}' } },
        );
        await service.waitForReason(/sync waits.*muster\/server-pod-patch/);
        expect((await service.get(StatefulSets, SET)).spec.template.spec.containers[0].image).toBe(
          'uniffle:v1',
        );
      },
    );

    test.concurrent(
      'a RemoteShuffleService that is deleted before its first reconcile is removed',
      async () => {
        const service = await env.prepare();
        await service.create({}, { finalizers: ['WaitingShuffleServer'] });
        await service.delete(RemoteShuffleService, 'demo');
        await startOperator(service);
        await service.waitUntilDeleted();
        expect(await service.get(StatefulSets, SET)).toBeUndefined();
      },
    );

    test.concurrent(
      'a restart that the Go operator left half done is finished, not begun again',
      async () => {
        const { operator, service } = await running({ upgradeStrategy: { type: 'FullRestart' } });
        await operator.kill();
        await service.edit({}, { annotations: { 'muster/record': null } });
        const status = { phase: 'Upgrading', deletedKeys: [`rev/${SET}-1/127.0.0.9:19997`] };
        await service.patch(RemoteShuffleService, 'demo', { status }, { subresource: 'status' });
        await startOperator(service);
        await service.waitUntilSettled();
        expect(service.deletedOrdinals).toEqual([0]);
      },
    );
  }));

(hasCorpus ? describe : describe.skip)("on Uniffle's own CRD", () =>
  scenarios('upstream-crds', ({ env, startOperator, running }) => {
    test.concurrent(
      'an invalid RemoteShuffleService fails alone, naming the field, and recovers when corrected',
      async () => {
        const service = await env.prepare();
        await startOperator(service);
        await service.configure();
        await service.create({ upgradeStrategy: { type: 'Sideways' } });
        expect([
          (await service.waitForReason(/upgradeStrategy\.type/)).phase,
          await service.get(StatefulSets, SET),
        ]).toEqual(['Failed', undefined]);
        await service.edit({ upgradeStrategy: { type: 'FullUpgrade' } });
        await service.waitUntilSettled();
      },
    );

    test.concurrent('two thousand million servers never reach the StatefulSet', async () => {
      const { service } = await running();
      const replicas = async () => (await service.get(StatefulSets, SET))?.spec?.replicas;
      const before = await replicas();
      await service.edit({ replicas: 2_000_000_000, sync: true });
      expect((await service.waitForReason(/replicas.* must be at most 10000/)).phase).toBe('Running');
      expect(await replicas()).toBe(before);
    });

    test.concurrent('an invalid sync waits, and the shuffle servers keep running', async () => {
      const { service } = await running();
      await service.edit({ image: 'uniffle:v2', sync: true, upgradeStrategy: { type: 'PartitionUpgrade' } });
      expect((await service.waitForReason(/sync waits.*partition/)).phase).toBe('Running');
      await service.edit({ upgradeStrategy: { partition: 1 } });
      await eventually(async () => expect(await service.images()).toEqual(['v1', 'v2']));
    });
  }),
);
