import { expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { type Application, findDistribution, real } from '@muster/uniffle-stand-in';
import { describeOnNode } from '../describe-on-node.ts';
import { serverName } from './manifests.fixture.ts';
import { addressOf, TestService } from './service.fixture.ts';
import { Image, ShuffleTestEnv } from './env.fixture.ts';

// With the quick conf's timeouts, a JVM that is short of CPU time would be taken for dead.
const LONG_TIMEOUTS = {
  coordinatorConf: { 'rss.coordinator.server.heartbeat.timeout': 20_000 },
  serverConf: { 'rss.server.app.expired.withoutHeartbeat': 15_000 },
};

const distribution = findDistribution();
if (distribution) {
  describeOnNode(`Apache Uniffle ${distribution.version}`, () => {
    const env = new ShuffleTestEnv('real', real(distribution));

    test('a server stays until its application has read its data back, and is then replaced', async () => {
      await env.startOperator(env.namespaceOf('drain'));
      const service = await TestService.start(env, 'drain', LONG_TIMEOUTS);
      const [before, other] = [service.server(0), service.server(1)];
      const idAt = (address: string) => `${address}-19997-17000`;
      const applications: Application[] = [];
      const start = async (id: string, ordinal?: number) => {
        const application = await service.startApplication(id, ordinal);
        applications.push(application);
        return application;
      };
      const waitsFor = async (waitingFor: string) =>
        expect(await service.drainOf(0)).toMatchObject({
          step: 'Emptying',
          waitingFor,
          serverIds: [idAt(addressOf(before))],
        });

      try {
        const [short, holder] = [await start('short', 0), await start('holder', 0)];
        await expect(service.kubectl('delete', 'pod', serverName(0))).rejects.toThrow(/may hold data/);
        await service.until('a wait for both applications', () => waitsFor('2 applications to finish'));

        const latecomer = await start('latecomer');
        expect(latecomer.servers).toEqual([idAt(addressOf(other))]);

        // When the count falls to one, the drain has read the gauge again and still waits.
        expect(await short.finish()).toEqual({ lost: [] });
        await service.until('a wait for one application', () => waitsFor('1 application to finish'));
        const kept = await env.client.get(Pods, before.metadata);
        expect(kept?.metadata).toMatchObject({ uid: before.metadata.uid });
        expect(kept?.metadata.deletionTimestamp).toBeUndefined();
        expect(await holder.finish()).toEqual({ lost: [] });

        await service.until('the replacement pod', () => expect(service.history(0)).toHaveLength(2));
        await service.waitUntilSettled();
        expect(service.images).toEqual([[Image.old, Image.old], [Image.old]]);
        const successor = await start('successor', 0);
        expect(successor.servers).toEqual([idAt(addressOf(service.server(0)))]);
        expect(await successor.finish()).toEqual({ lost: [] });
        expect(await latecomer.finish()).toEqual({ lost: [] });
      } finally {
        await Promise.all(applications.map((application) => application.abandon()));
      }
    });

    test('a server with a host path clears its data there as it stops, and ends only with its grace period', async () => {
      await env.startOperator(env.namespaceOf('host-path'));
      // The node has a /var/lib of its own.
      const [host, mountPath] = ['/var/lib/real-host-path', '/data1'];
      const server = {
        hostPathMounts: { [host]: mountPath },
        securityContext: { runAsUser: 1000, fsGroup: 1000 },
      };
      const service = await TestService.start(env, 'host-path', { ...LONG_TIMEOUTS, servers: 1, server });
      const stored = () => env.node.exec(['ls', `${host}/rssdata`]);
      await service.kubectl('exec', serverName(0), '--', 'touch', `${mountPath}/rssdata/left-over`);
      expect(await stored()).toContain('left-over');

      // With no replacement, which would empty the folder as it starts, only the preStop hook can do so.
      await service.sync({ replicas: 0 });
      await service.until('the pod to be gone', () => expect(() => service.server(0)).toThrow());
      expect(await stored()).toBe('');
      expect(service.history(0)[0]?.status?.containerStatuses?.[0]?.state?.terminated?.exitCode).toBe(137);
    });
  });
} else {
  test.skip('a drain of real Uniffle, which needs UNIFFLE_HOME', () => undefined);
}
