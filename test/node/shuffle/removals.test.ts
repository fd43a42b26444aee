import { beforeAll, expect, test } from '@jest/globals';
import { runsThatLostData, runLogDirectory, standIn } from '@muster/uniffle-stand-in';
import { describeOnNode } from '../describe-on-node.ts';
import { expectNoDataLoss, makeBusy } from './busy-server.fixture.ts';
import { serverName } from './manifests.fixture.ts';
import { podDeletion, type Removal, REMOVALS } from './removals.fixture.ts';
import { TestService } from './service.fixture.ts';
import { Image, ShuffleTestEnv } from './env.fixture.ts';

describeOnNode('a shuffle service with a busy server', () => {
  const env = new ShuffleTestEnv('removal');
  beforeAll(() => env.startOperator());

  async function runRemoval(removal: Removal): Promise<TestService> {
    await removal.prepare?.(env);
    const service = await TestService.start(env, removal.id, removal.options);
    const busy = await makeBusy(service, removal.busy);
    const watch = async () => {
      await busy.expectDrainToWait(removal);
      expect(await service.drainOf(removal.busy)).toMatchObject({ cause: removal.cause });
      await busy.finishLastApplication();
      await removal.expectComplete(service);
    };
    await Promise.all([removal.request(service), watch()]);
    expectNoDataLoss(service);
    return service;
  }

  test.concurrent('a roll stops at an image that never registers, and a rollback repairs it', async () => {
    await env.uniffle.provideImages(env.node, [Image.bad], { registers: false });
    const service = await TestService.start(env, 'rollback');
    const survivor = await service.startApplication('survivor', 0);
    const busy = await makeBusy(service, 1);

    await service.sync({ image: Image.bad });
    await busy.expectDrainToWait();
    await busy.finishLastApplication();
    await service.until('the roll to stop at the bad image', async () =>
      expect((await service.read())?.status).toMatchObject({
        phase: 'Upgrading',
        reason: expect.stringContaining('its replacement to register'),
        servers: { ready: 2 },
      }),
    );
    expect(await service.drainOf(0)).toMatchObject({ step: 'Queued' });

    await service.sync({ image: Image.old });
    await service.waitUntilSettled();
    expect(service.images).toEqual([[Image.old], [Image.old, Image.bad, Image.old]]);
    expect(await survivor.finish()).toEqual({ lost: [] });
  });

  for (const removal of REMOVALS) test.concurrent(removal.name, async () => void (await runRemoval(removal)));

  for (const release of ['0.8', '0.9'] as const) {
    test.concurrent(`Uniffle ${release} is drained too, by an id without a netty port`, async () => {
      const image = `uniffle:${release}`;
      await standIn(release).provideImages(env.node, [image]);
      const { serverRuns } = await runRemoval({
        ...podDeletion,
        id: `release-${release.replace('.', '-')}`,
        options: { image },
        async expectComplete(service) {
          await service.waitUntilSettled();
          expect(service.images).toEqual([[image, image], [image]]);
        },
      });
      expect(serverRuns.map(({ id }) => id)).toEqual(Array(3).fill(expect.stringMatching(/^[\d.]+-19997$/)));
    });
  }

  test.concurrent('an override deletes a busy server, and the run log shows the loss', async () => {
    const service = await TestService.start(env, 'override', { servers: 1 });
    const application = await service.startApplication('unfinished', 0);

    await service.kubectl('annotate', 'pod', serverName(0), 'muster/force-delete=true');
    await service.kubectl('delete', 'pod', serverName(0));
    await service.waitUntilSettled();

    const lost = runsThatLostData(runLogDirectory(env.node));
    expect(lost.filter(({ namespace }) => env.namespaces.has(namespace))).toMatchObject([
      { namespace: service.namespace, pod: serverName(0), applications: ['unfinished'] },
    ]);
    expect(() => expectNoDataLoss(service)).toThrow();
    expect(await application.finish()).toEqual({ lost: application.servers });
  });
});
