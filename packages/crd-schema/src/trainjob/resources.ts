import { parseQuantity } from '@muster/kubernetes-api';
import type { ResourceRequirements } from '@muster/kubernetes-api/core/v1';

const NANOS = 10n ** 9n;

/** Each request, limit and claim of the job replaces the runtime's of the same name. */
export function mergeResources(
  base: ResourceRequirements = {},
  { requests, limits, claims }: ResourceRequirements = {},
): ResourceRequirements {
  const byName = new Map([...(base.claims ?? []), ...(claims ?? [])].map((claim) => [claim.name, claim]));
  return {
    ...base,
    ...(requests && { requests: { ...base.requests, ...requests } }),
    ...(limits && { limits: { ...base.limits, ...limits } }),
    ...(claims && { claims: [...byName.values()] }),
  };
}

/**
 * Any resource with `gpu` in its name counts. But some of those are amounts of GPU memory, such as
 * `volcano.sh/gpu-memory`, so one whose name ends in `/gpu` is preferred.
 */
export function gpusOf({ requests = {}, limits = {} }: ResourceRequirements): number {
  const amounts = [requests, limits]
    .flatMap((list) =>
      Object.keys(list)
        .sort()
        .map((name) => ({ name: name.toLowerCase(), amount: roundedUp(list[name]) })),
    )
    .filter(({ name, amount }) => name.includes('gpu') && amount > 0);
  return (amounts.find(({ name }) => name.endsWith('/gpu')) ?? amounts[0])?.amount ?? 0;
}

export function cpusOf({ requests, limits }: ResourceRequirements): number {
  return roundedUp(requests?.['cpu']) || roundedUp(limits?.['cpu']);
}

function roundedUp(quantity: unknown): number {
  return Number(((parseQuantity(quantity)?.nanos ?? 0n) + NANOS - 1n) / NANOS);
}
