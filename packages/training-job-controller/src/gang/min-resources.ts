import { type Source, type CachedObject, trimMetadata } from '@muster/controller-runtime';
import { formatQuantity, parseQuantity, type Quantity } from '@muster/crd-schema';
import { PriorityClasses } from '@muster/kube-client';
import type { PriorityClass } from '@muster/kubernetes-api/scheduling/v1';
import { type ChildResourceContext, isMaster } from '../framework.ts';
import type { Group, Job } from '../job.ts';

export const priorityClasses: Source<CachedObject & { readonly value: number }, PriorityClass> = {
  resource: PriorityClasses,
  trim: ({ metadata, value }) => ({ metadata: trimMetadata(metadata), value }),
};

/** The summed requests of the job's first `podCount` pods, ordered by priority, then master first, then by type. */
export function minResources(
  job: Job,
  podCount: number,
  { framework, observed }: ChildResourceContext,
): Record<string, string> {
  const priority = ({ template }: Group): number =>
    observed.find(priorityClasses, template.spec?.priorityClassName ?? '')?.value ?? 0;
  const masterFirst = ({ type }: Group): number => Number(isMaster(framework, { job, type, index: 0 }));
  const ranked = job.groups.toSorted(
    (a, b) => priority(b) - priority(a) || masterFirst(b) - masterFirst(a) || (a.type < b.type ? -1 : 1),
  );

  const sums = new Map<string, Quantity>();
  let left = podCount;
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

/** As in Kubernetes, a resource that has only a limit is requested at that limit. GPUs are usually written so. */
function requestsOf({ template }: Group): [string, Quantity][] {
  return (template.spec?.containers ?? [])
    .flatMap(({ resources }) => Object.entries({ ...resources?.limits, ...resources?.requests }))
    .flatMap(([name, text]): [string, Quantity][] => {
      const quantity = parseQuantity(text);
      return quantity ? [[name, quantity]] : [];
    });
}
