import { systemClock, UsageError } from '@muster/controller-runtime';
import { Leases, type ObjectRef } from '@muster/kube-client';
import { type Deployment, nameOf } from '../installation/deployment.ts';
import { readMpiOperator } from '../installation/mpi-operator.ts';
import type { Operator } from '../installation/muster.ts';
import type { OldDeployment } from '../installation/old.ts';
import { titleOf } from '../report.ts';
import { type StepContext, waitUntil } from './step.ts';

/** A Deployment, and the Lease that its pods contend for. */
export interface Contender {
  readonly deployment: Deployment;
  readonly lease: ObjectRef;
}

export const musterContenders = (operators: readonly Operator[]): Contender[] =>
  operators.flatMap(({ deployment, setup: { election } }) =>
    election ? [{ deployment, lease: election }] : [],
  );

/** Of the Go programs, only mpi-operator always has a Lease. One whose flags cannot be read is left out. */
export const oldContenders = (old: readonly OldDeployment[]): Contender[] =>
  old.flatMap(({ program, deployment }) => {
    const settings = program === 'mpi-operator' ? readMpiOperator(deployment) : undefined;
    return !settings || settings instanceof UsageError ? [] : [{ deployment, lease: settings.lease }];
  });

/**
 * A standby replica is ready too, so readiness does not show that an operator leads. A renewed Lease does, since the
 * other side has stopped.
 */
export async function waitForLeaders(context: StepContext, contenders: readonly Contender[]): Promise<void> {
  const waits = contenders.map(async ({ deployment, lease }) => {
    const first = await context.client.get(Leases, lease);
    await waitUntil(context, async () => {
      const { holderIdentity, renewTime } = (await context.client.get(Leases, lease))?.spec ?? {};
      const isHeld = holderIdentity && renewTime !== first?.spec?.renewTime;
      return isHeld ? undefined : `${nameOf(deployment)} to hold the Lease ${lease.name}`;
    });
  });
  await Promise.all(waits);
}

/**
 * A process may outlive its pod, as after a forced deletion, or belong to a Deployment that was not found. It may
 * write for as long as it holds the Lease. The holder's clock may differ from ours, so a Lease counts as expired once
 * we have seen it unchanged for its duration.
 */
export async function waitForExpiry(context: StepContext, contenders: readonly Contender[]): Promise<void> {
  const waits = contenders.map(({ lease }) => {
    let seen: { renewTime: string | undefined; at: number } | undefined;
    let isRenewed = false;
    return waitUntil(context, async () => {
      const {
        holderIdentity,
        renewTime,
        leaseDurationSeconds = 0,
      } = (await context.client.get(Leases, lease))?.spec ?? {};
      if (!holderIdentity) return undefined;
      if (!seen || seen.renewTime !== renewTime) {
        isRenewed = seen !== undefined;
        seen = { renewTime, at: systemClock.elapsed() };
      }
      if (systemClock.elapsed() - seen.at >= leaseDurationSeconds * 1000) return undefined;
      return `the ${titleOf('Lease', lease)} to expire${isRenewed ? `; ${holderIdentity} still renews it` : ''}`;
    });
  });
  await Promise.all(waits);
}
