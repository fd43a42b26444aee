import { expect } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import type { Removal } from './removals.fixture.ts';
import { addressOf, type Service } from './service.fixture.ts';

export interface BusyServer {
  /** Sees the drain wait for both applications, and then for the second alone. */
  isWaitedFor(removal?: Pick<Removal, 'isExcluded' | 'meanwhile'>): Promise<void>;
  /** Ends the last application, which must find its data. */
  release(): Promise<void>;
}

/** Gives a server two applications, so that ending one proves that a wait outlasts a refresh of the gauge. */
export async function occupy(service: Service, ordinal: number): Promise<BusyServer> {
  const pod = service.server(ordinal);
  const [short, long] = await Promise.all([
    service.startApplication('short', ordinal),
    service.startApplication('long', ordinal),
  ]);

  async function waitsFor(applications: number): Promise<void> {
    await service.until(async () =>
      expect(await service.drainOf(ordinal)).toMatchObject({
        step: 'Emptying',
        applications,
        waitingFor: expect.stringMatching(`^${applications} applications? to finish`),
      }),
    );
    const { uid, deletionTimestamp } = (await service.stage.client.get(Pods, pod.metadata))?.metadata ?? {};
    expect({ uid, deletionTimestamp }).toEqual({ uid: pod.metadata.uid, deletionTimestamp: undefined });
  }

  return {
    async isWaitedFor({ isExcluded = true, meanwhile } = {}) {
      await waitsFor(2);
      await service.until(() => meanwhile?.(service));
      if (isExcluded) {
        expect((await service.excludeFile())?.split('\n')).toEqual(expect.arrayContaining([...long.servers]));
        const offers = await service.offers();
        expect(offers).not.toHaveLength(0);
        expect(offers.flat()).not.toContain(addressOf(pod));
      }
      expect(await short.finish()).toEqual({ lost: [] });
      await waitsFor(1);
    },
    release: async () => expect(await long.finish()).toEqual({ lost: [] }),
  };
}

/** By the servers' own logs: those that ever held an application have gone, and none of them while it held one. */
export function expectNoCasualty({ evidence }: Service): void {
  const used = evidence.filter(({ history }) => history.some(({ applications }) => applications.length > 0));
  expect(used).not.toHaveLength(0);
  expect(used).toEqual(used.map(() => expect.objectContaining({ ended: true, applications: [] })));
}
