import type { ReplicaGroup } from '@muster/crd-schema';
import type { Container } from '@muster/kubernetes-api/core/v1';
import { type Job, named, type PodView, type View } from '../../compare/view.fixture.ts';
import { groupOf, groupsOf } from '../actions.fixture.ts';
import { PRIORITIES } from '../templates.fixture.ts';

const MILLIS: Record<string, number> = { m: 1, '': 1e3, Mi: 2 ** 20 * 1e3, Gi: 2 ** 30 * 1e3 };

function millis(quantity: string | number): number {
  const [, amount, unit = '?'] = /^([\d.]+)(\w*)$/.exec(String(quantity)) ?? [];
  return Number(amount) * (MILLIS[unit] ?? NaN);
}

export const inBaseUnits = (amounts: Record<string, string>) =>
  Object.fromEntries(Object.entries(amounts).map(([name, quantity]) => [name, millis(quantity)]));

/**
 * One entry for each pod that the PodGroup should ask for, so their number is its `minMember`. This and the next
 * function are worked out from the docs, pod by pod, and with none of the operator's code.
 */
export function expectedMembers(job: Job, ours: View): ReplicaGroup[] {
  const groups = groupsOf(job);
  const master = ['Chief', 'Master', 'Launcher', 'Worker'].find((each) =>
    groups.some(({ type }) => type === each),
  );
  const rank = ({ type, template }: ReplicaGroup) =>
    (PRIORITIES[template.spec?.priorityClassName ?? ''] ?? 0) + (type === master ? 0.5 : 0);
  const isVolcano = named<{ spec: { queue?: string } }>(ours, 'PodGroup').some(([, { spec }]) => spec.queue);

  const counts = (group: ReplicaGroup) => {
    const { active = 0, succeeded = 0, failed = 0 } = ours.Job?.status.replicaStatuses?.[group.type] ?? {};
    const isDynamic =
      job.spec.enableDynamicWorker && group.type === 'Worker' && group.restartPolicy === 'Never';
    return { active, succeeded, lost: isDynamic ? failed : 0 };
  };
  const areAllUp = groups.every((group) => {
    const { active, succeeded, lost } = counts(group);
    return active + succeeded + lost === group.replicas;
  });
  const succeededPods = ({ type }: ReplicaGroup) =>
    named<PodView>(ours, 'Pod').filter(
      ([name, { metadata, status }]) =>
        groupOf(job, name)?.type === type && status?.phase === 'Succeeded' && !metadata?.deletionTimestamp,
    ).length;

  return groups
    .toSorted((a, b) => rank(b) - rank(a) || (a.type < b.type ? -1 : 1))
    .flatMap((group) => {
      const { succeeded, lost } = counts(group);
      const stillCounted = isVolcano || areAllUp ? succeededPods(group) : 0;
      return Array<ReplicaGroup>(group.replicas - lost - succeeded + stillCounted).fill(group);
    })
    .slice(0, job.spec.runPolicy?.schedulingPolicy?.minAvailable);
}

/** A generated pod has at most one init container, and neither a native sidecar nor pod-level resources. */
export function expectedMinResources(members: readonly ReplicaGroup[]): Record<string, number> {
  const requests = ({ resources }: Container) =>
    Object.entries({ ...resources?.limits, ...resources?.requests });
  const sums: Record<string, number> = {};
  for (const { template } of members) {
    const ofPod: Record<string, number> = {};
    for (const [name, quantity] of (template.spec?.containers ?? []).flatMap(requests))
      ofPod[name] = (ofPod[name] ?? 0) + millis(quantity);
    for (const [name, quantity] of (template.spec?.initContainers ?? []).flatMap(requests))
      ofPod[name] = Math.max(ofPod[name] ?? 0, millis(quantity));
    for (const [name, amount] of Object.entries(ofPod)) sums[name] = (sums[name] ?? 0) + amount;
  }
  return sums;
}
