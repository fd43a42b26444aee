import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { Finding } from './finding.ts';
import { ago } from './text.ts';

/** How long an operator may take to react, with a margin for clock skew. */
export const OPERATOR_GRACE_MS = 30_000;

function expiryOf({ spec }: Lease): number {
  return Date.parse(spec?.renewTime ?? '') + (spec?.leaseDurationSeconds ?? 0) * 1000;
}

export function isHeld(lease: Lease, now: number): boolean {
  return !!lease.spec?.holderIdentity && now < expiryOf(lease) + OPERATOR_GRACE_MS;
}

/**
 * Whether Leases exist and all have expired. Having none proves nothing, since an operator may run without leader
 * election or use another Lease name. For the same reason an expired Lease may be the remains of another installation.
 * It is if the workload was reconciled after the Lease ran out: its status was written, or one of `otherWrites` was made.
 */
export function hasExpired(
  leases: readonly Lease[] | undefined,
  now: number,
  { managedFields = [] }: ObjectMeta,
  otherWrites: readonly (string | undefined)[] = [],
): boolean {
  if (!leases?.length || leases.some((lease) => isHeld(lease, now))) return false;
  const statusWrites = managedFields
    .filter(({ subresource }) => subresource === 'status')
    .map(({ time }) => time);
  const lastWrite = Math.max(
    0,
    ...[...statusWrites, ...otherWrites].map((time) => Date.parse(time ?? '') || 0),
  );
  return leases.some((lease) => !(lastWrite > expiryOf(lease) + OPERATOR_GRACE_MS));
}

export function noOperator(
  operator: string,
  symptom: string,
  leases: readonly Lease[] | undefined,
  now: number,
): Finding {
  const isAlive = leases?.some((lease) => isHeld(lease, now));
  return {
    cause: 'NoOperator',
    summary: isAlive
      ? `The ${operator} is running, but is not reconciling this object.`
      : `No ${operator} seems to be running.`,
    evidence: [
      symptom,
      ...(leases ?? []).map(
        ({ metadata, spec }) =>
          `The Lease ${metadata?.namespace}/${metadata?.name} was last renewed ${ago(spec?.renewTime, now)}.`,
      ),
    ],
    next: [
      `Have an administrator check that the ${operator} runs, and that it watches this namespace and kind.`,
    ],
  };
}
