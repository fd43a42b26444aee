import { expect, test } from '@jest/globals';
import { describeOnNode } from '../describe-on-node.ts';
import { expectNoDataLoss, makeBusy } from './busy-server.fixture.ts';
import { TestService } from './service.fixture.ts';
import { Image, ShuffleTestEnv } from './env.fixture.ts';

describeOnNode('a server on the host network', () => {
  const env = new ShuffleTestEnv('host');

  test("a replacement is not taken to have registered because its predecessor's entry is still listed", async () => {
    await env.startOperator(env.namespaceOf('network'));
    await env.uniffle.provideImages(env.node, [Image.bad], { registers: false });
    const service = await TestService.start(env, 'network', {
      servers: 1,
      serversOnHost: true,
      coordinatorConf: { 'rss.coordinator.server.heartbeat.timeout': 3_600_000 },
    });
    const busy = await makeBusy(service, 0);

    await service.sync({ image: Image.bad });
    await busy.expectDrainToWait();
    await busy.finishLastApplication();
    await service.until('the drain to wait for the replacement', async () =>
      expect((await service.drainOf(0))?.waitingFor).toContain('its replacement to register'),
    );
    await service.until('the replacement to start', () => expect(service.serverRuns).toHaveLength(2));
    expect(await service.offers()).toEqual([[]]);

    await service.sync({ image: Image.new });
    await service.waitUntilSettled();
    expect(service.images).toEqual([[Image.old, Image.bad, Image.new]]);
    const ids = service.serverRuns.map(({ id }) => id);
    expect(ids).toEqual(Array(3).fill(ids[0]));
    expectNoDataLoss(service);
  });
});
