import { Leases } from '@muster/kube-client';
import { nameOf } from '../installation/deployment.ts';
import type { Operator } from '../installation/muster.ts';
import { type Run, until } from './run.ts';

/** A standby is ready too. With the Go operators gone, only Muster can be the one that renews a Lease. */
export async function untilLeading(run: Run, operators: readonly Operator[]): Promise<void> {
  const waits = operators.map(async ({ deployment, setup: { election } }) => {
    if (!election) return;
    const first = await run.client.get(Leases, election);
    await until(run, async () => {
      const { holderIdentity, renewTime } = (await run.client.get(Leases, election))?.spec ?? {};
      const isHeld = holderIdentity && renewTime !== first?.spec?.renewTime;
      return isHeld ? undefined : `${nameOf(deployment)} to hold the Lease ${election.name}`;
    });
  });
  await Promise.all(waits);
}
