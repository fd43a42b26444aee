import { type Source, type Tracked, trimMetadata } from '@muster/controller-runtime';
import { formatQuantity, parseQuantity, type Quantity } from '@muster/crd-schema';
import { PriorityClasses } from '@muster/kube-client';
import type { PriorityClass } from '@muster/kubernetes-api/scheduling/v1';
import type { CompanionContext } from '../companions/companion.ts';
import { isMaster } from '../framework.ts';
import type { Group, Job } from '../job.ts';

export const priorityClasses: Source<Tracked & { readonly value: number }, PriorityClass> = {
  resource: PriorityClasses,
  trim: ({ metadata, value }) => ({ metadata: trimMetadata(metadata), value }),
};

/** What the job's `members` most important pods ask for together. */
export function minResources(
  job: Job,
  members: number,
  { framework, observed }: CompanionContext,
): Record<string, string> {
  const priority = ({ template }: Group): number =>
    observed.find(priorityClasses, template.spec?.priorityClassName ?? '')?.value ?? 0;
  const mastery = ({ type }: Group): number => Number(isMaster(framework, { job, type, index: 0 }));
  const ranked = job.groups.toSorted(
    (a, b) => priority(b) - priority(a) || mastery(b) - mastery(a) || (a.type < b.type ? -1 : 1),
  );

  const sums = new Map<string, Quantity>();
  let left = members;
  for (const group of ranked) {
    const pods = Math.min(left, group.replicas);
    if (pods <= 0) continue;
    left -= pods;
    for (const [name, { nanos, isBinary }] of requestsOf(group)) {
      const sum = sums.get(name) ?? { nanos: 0n, isBinary };
      sums.set(name, { ...sum, nanos: sum.nanos + nanos * BigInt(pods) });
    }
  }
  return Object.fromEntries([...sums].map(([name, sum]) => [name, formatQuantity(sum)]));
}

/** A resource with only a limit, as GPUs usually have, is requested at that limit. */
function requestsOf({ template }: Group): [string, Quantity][] {
  return (template.spec?.containers ?? [])
    .flatMap(({ resources }) => Object.entries({ ...resources?.limits, ...resources?.requests }))
    .flatMap(([name, text]): [string, Quantity][] => {
      const quantity = parseQuantity(text);
      return quantity ? [[name, quantity]] : [];
    });
}
