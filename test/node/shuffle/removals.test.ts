import { beforeAll, expect, test } from '@jest/globals';
import { casualties, evidenceDirectory, standIn } from '@muster/uniffle-stand-in';
import { describeOnNode } from '../level.ts';
import { expectNoCasualty, occupy } from './busy-server.fixture.ts';
import { serverName } from './manifests.fixture.ts';
import { podDeletion, type Removal, REMOVALS } from './removals.fixture.ts';
import { Service } from './service.fixture.ts';
import { Image, Stage } from './stage.fixture.ts';

describeOnNode('a shuffle service with a busy server', () => {
  const stage = new Stage();
  beforeAll(() => stage.startOperator());

  async function completes(removal: Removal): Promise<Service> {
    await removal.prepare?.(stage);
    const service = await Service.start(stage, removal.namespace, removal.shape);
    const busy = await occupy(service, removal.busy);
    const watch = async () => {
      await busy.isWaitedFor(removal);
      expect(await service.drainOf(removal.busy)).toMatchObject({ cause: removal.cause });
      await busy.release();
      await removal.isComplete(service);
    };
    await Promise.all([removal.ask(service), watch()]);
    expectNoCasualty(service);
    return service;
  }

  test.concurrent('a roll stops at an image that never registers, and a rollback mends it', async () => {
    await stage.uniffle.provideImages(stage.node, [Image.bad], { registers: false });
    const service = await Service.start(stage, 'rollback');
    const survivor = await service.startApplication('survivor', 0);
    const busy = await occupy(service, 1);

    await service.sync({ image: Image.bad });
    await busy.isWaitedFor();
    await busy.release();
    await service.until(async () =>
      expect((await service.read())?.status).toMatchObject({
        phase: 'Upgrading',
        reason: expect.stringContaining('its replacement to register'),
        servers: { ready: 2 },
      }),
    );
    expect(await service.drainOf(0)).toMatchObject({ step: 'Queued' });

    await service.sync({ image: Image.old });
    await service.settles();
    expect(service.images).toEqual([[Image.old], [Image.old, Image.bad, Image.old]]);
    expect(await survivor.finish()).toEqual({ lost: [] });
  });

  for (const removal of REMOVALS) test.concurrent(removal.name, async () => void (await completes(removal)));

  for (const release of ['0.8', '0.9'] as const) {
    test.concurrent(`Uniffle ${release} is drained too, by an id without a netty port`, async () => {
      const image = `uniffle:${release}`;
      await standIn(release).provideImages(stage.node, [image]);
      const { evidence } = await completes({
        ...podDeletion,
        namespace: `release-${release.replace('.', '-')}`,
        shape: { image },
        async isComplete(service) {
          await service.settles();
          expect(service.images).toEqual([[image, image], [image]]);
        },
      });
      expect(evidence.map(({ id }) => id)).toEqual(Array(3).fill(expect.stringMatching(/^[\d.]+-19997$/)));
    });
  }

  test.concurrent('an override takes a busy server, and the evidence shows the loss', async () => {
    const service = await Service.start(stage, 'override', { servers: 1 });
    const application = await service.startApplication('doomed', 0);

    await service.kubectl('annotate', 'pod', serverName(0), 'muster/force-delete=true');
    await service.kubectl('delete', 'pod', serverName(0));
    await service.settles();

    expect(casualties(evidenceDirectory(stage.node))).toMatchObject([
      { namespace: 'override', pod: serverName(0), applications: ['doomed'] },
    ]);
    expect(() => expectNoCasualty(service)).toThrow();
    expect(await application.finish()).toEqual({ lost: application.servers });
  });
});
