import { expect } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import type { Removal } from './removals.fixture.ts';
import { addressOf, type TestService } from './service.fixture.ts';

export interface BusyServer {
  /** Checks that the drain waits for both applications, ends one, and checks that it still waits for the other. */
  expectDrainToWait(removal?: Pick<Removal, 'isExcluded' | 'expectWhileWaiting'>): Promise<void>;
  /** Ends the last application, which must find its data. */
  finishLastApplication(): Promise<void>;
}

/** Starts two applications on a server. When the drain's count falls to one, it has read the gauge again and still waits. */
export async function makeBusy(service: TestService, ordinal: number): Promise<BusyServer> {
  const pod = service.server(ordinal);
  const [short, long] = await Promise.all([
    service.startApplication('short', ordinal),
    service.startApplication('long', ordinal),
  ]);

  async function waitsFor(applications: number): Promise<void> {
    await service.until(`the drain to wait for ${applications} of 2 applications`, async () =>
      expect(await service.drainOf(ordinal)).toMatchObject({
        step: 'Emptying',
        applications,
        waitingFor: expect.stringMatching(`^${applications} applications? to finish`),
      }),
    );
    const { uid, deletionTimestamp } = (await service.env.client.get(Pods, pod.metadata))?.metadata ?? {};
    expect({ uid, deletionTimestamp }).toEqual({ uid: pod.metadata.uid, deletionTimestamp: undefined });
  }

  return {
    async expectDrainToWait({ isExcluded = true, expectWhileWaiting } = {}) {
      await waitsFor(2);
      await service.until('the state expected during the drain', () => expectWhileWaiting?.(service));
      if (isExcluded) {
        expect((await service.excludeFile())?.split('\n')).toEqual(expect.arrayContaining([...long.servers]));
        const offers = await service.offers();
        expect(offers).not.toHaveLength(0);
        expect(offers.flat()).not.toContain(addressOf(pod));
      }
      expect(await short.finish()).toEqual({ lost: [] });
      await waitsFor(1);
    },
    finishLastApplication: async () => expect(await long.finish()).toEqual({ lost: [] }),
  };
}

/** Checks in the servers' own logs that each one that held an application has ended, and held none when it did. */
export function expectNoDataLoss({ serverRuns }: TestService): void {
  const used = serverRuns.filter(({ history }) =>
    history.some(({ applications }) => applications.length > 0),
  );
  expect(used).not.toHaveLength(0);
  expect(used).toEqual(used.map(() => expect.objectContaining({ ended: true, applications: [] })));
}
