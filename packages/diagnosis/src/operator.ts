import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { Finding } from './finding.ts';
import { ago } from './text.ts';

/** How long an operator may take to react, with a margin for clock skew. */
export const OPERATOR_GRACE_MS = 30_000;

export function isHeld({ spec }: Lease, now: number): boolean {
  const expiry = Date.parse(spec?.renewTime ?? '') + (spec?.leaseDurationSeconds ?? 0) * 1000;
  return !!spec?.holderIdentity && now < expiry + OPERATOR_GRACE_MS;
}

/**
 * Whether Leases exist and all have expired. Having none proves nothing, since an operator may run without leader
 * election or use another Lease name.
 */
export function hasExpired(leases: readonly Lease[] | undefined, now: number): boolean {
  return !!leases?.length && !leases.some((lease) => isHeld(lease, now));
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
