import type { ReplicaGroup } from '@muster/crd-schema';
import type { Job } from '../jobs.fixture.ts';
import { groupsOf } from '../actions.fixture.ts';
import { PRIORITIES } from '../templates.fixture.ts';

const MILLIS: Record<string, number> = { m: 1, '': 1e3, Mi: 2 ** 20 * 1e3, Gi: 2 ** 30 * 1e3 };

function millis(quantity: string | number): number {
  const [, amount, unit = '?'] = /^([\d.]+)(\w*)$/.exec(String(quantity)) ?? [];
  return Number(amount) * (MILLIS[unit] ?? NaN);
}

export const inBaseUnits = (amounts: Record<string, string>) =>
  Object.fromEntries(Object.entries(amounts).map(([name, quantity]) => [name, millis(quantity)]));

/** Worked out from the docs, pod by pod, and with none of the operator's code. */
export function expectedMinResources(job: Job): Record<string, number> {
  const groups = groupsOf(job);
  const master = ['Chief', 'Master', 'Launcher', 'Worker'].find((each) =>
    groups.some(({ type }) => type === each),
  );
  const rank = ({ type, template }: ReplicaGroup) =>
    (PRIORITIES[template.spec?.priorityClassName ?? ''] ?? 0) + (type === master ? 0.5 : 0);
  const pods = groups
    .toSorted((a, b) => rank(b) - rank(a) || (a.type < b.type ? -1 : 1))
    .flatMap((group) => Array<ReplicaGroup>(group.replicas).fill(group))
    .slice(0, job.spec.runPolicy?.schedulingPolicy?.minAvailable);

  const sums: Record<string, number> = {};
  for (const { resources } of pods.flatMap(({ template }) => template.spec?.containers ?? []))
    for (const [name, quantity] of Object.entries({ ...resources?.limits, ...resources?.requests }))
      sums[name] = (sums[name] ?? 0) + millis(quantity);
  return sums;
}
