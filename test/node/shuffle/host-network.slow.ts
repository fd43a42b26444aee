import { expect, test } from '@jest/globals';
import { describeOnNode } from '../level.ts';
import { expectNoCasualty, occupy } from './busy-server.fixture.ts';
import { Service } from './service.fixture.ts';
import { Image, Stage } from './stage.fixture.ts';

describeOnNode('a server on the host network', () => {
  const stage = new Stage();

  test("a replacement is not taken to have registered because its predecessor's entry lingers", async () => {
    await stage.startOperator();
    await stage.uniffle.provideImages(stage.node, [Image.bad], { registers: false });
    const service = await Service.start(stage, 'host-network', {
      servers: 1,
      serversOnHost: true,
      coordinatorConf: { 'rss.coordinator.server.heartbeat.timeout': 3_600_000 },
    });
    const busy = await occupy(service, 0);

    await service.sync({ image: Image.bad });
    await busy.isWaitedFor();
    await busy.release();
    await service.until(async () =>
      expect((await service.drainOf(0))?.waitingFor).toContain('its replacement to register'),
    );
    await service.until(() => expect(service.evidence).toHaveLength(2));
    expect(await service.offers()).toEqual([[]]);

    await service.sync({ image: Image.new });
    await service.settles();
    expect(service.images).toEqual([[Image.old, Image.bad, Image.new]]);
    const ids = service.evidence.map(({ id }) => id);
    expect(ids).toEqual(Array(3).fill(ids[0]));
    expectNoCasualty(service);
  });
});
