import { Leases } from '@muster/kube-client';
import { nameOf } from '../installation/deployment.ts';
import type { Operator } from '../installation/muster.ts';
import { type StepContext, waitUntil } from './step.ts';

/**
 * A standby replica is ready too, so readiness does not show that Muster leads. A renewed Lease does, since the Go
 * operators have stopped.
 */
export async function waitForLeaders(context: StepContext, operators: readonly Operator[]): Promise<void> {
  const waits = operators.map(async ({ deployment, setup: { election } }) => {
    if (!election) return;
    const first = await context.client.get(Leases, election);
    await waitUntil(context, async () => {
      const { holderIdentity, renewTime } = (await context.client.get(Leases, election))?.spec ?? {};
      const isHeld = holderIdentity && renewTime !== first?.spec?.renewTime;
      return isHeld ? undefined : `${nameOf(deployment)} to hold the Lease ${election.name}`;
    });
  });
  await Promise.all(waits);
}
