import { isDeepStrictEqual } from 'node:util';
import { type Notice, type Plan, timestamp } from '@muster/controller-runtime';
import type { JobStatus, ReplicaStatus } from '@muster/crd-schema';
import { formatSelector, isLabelValue, replicaLabels } from '@muster/labels';
import { counters, countJob } from '../counters.ts';
import type { Job } from '../job.ts';
import type { Scene } from '../scene.ts';
import { Conditions, trueCondition } from './conditions.ts';

export type Counts = Pick<ReplicaStatus, 'active' | 'succeeded' | 'failed'>;

export interface StatusChange extends Pick<JobStatus, 'startTime' | 'completionTime' | 'lastReconcileTime'> {
  readonly conditions: Conditions;
  counts(type: string): Counts;
}

/** How messages name a job. */
export function title({ kind, namespace, name }: Job): string {
  return `${kind} ${namespace}/${name}`;
}

/** The stored conditions. Every status that we write has Created. */
export function conditionsOf({ job, status, now }: Scene): Conditions {
  return new Conditions(status.conditions ?? [], job.kind, timestamp(now)).set(
    'Created',
    `${title(job)} is created.`,
  );
}

/** The part of a plan that stores a status, with what to tell once it is stored. Nothing, if nothing changes. */
export function keepStatus(
  scene: Scene,
  change: StatusChange,
  notices: readonly Notice[] = [],
): Pick<Plan<JobStatus>, 'status'> {
  const { job, status, framework } = scene;
  const { conditions, counts, ...times } = change;
  const value: JobStatus = {
    ...status,
    ...times,
    conditions: conditions.toList(),
    replicaStatuses: Object.fromEntries(
      job.groups.map(({ type }) => [type, replicaStatus(scene, type, counts(type))]),
    ),
  };
  if (isDeepStrictEqual(value, status)) return {};

  const created = trueCondition(status, 'Created')
    ? []
    : [countJob(counters.created, framework.kind, job.namespace)];
  const onSuccess = [...created, ...notices];
  const canWait = onSuccess.length === 0 && isMereProgress(scene, value);
  return { status: { value, onSuccess, ...(canWait && { canWait }) } };
}

/** A fall in the counts, or a type's becoming complete, is more: a later operator tells a vanished pod by those. */
function isMereProgress({ job, status }: Scene, next: JobStatus): boolean {
  const { replicaStatuses: before = {} } = status;
  return (
    isDeepStrictEqual({ ...next, replicaStatuses: before }, status) &&
    job.groups.every(({ type, replicas }) => {
      const [old, now] = [before[type], next.replicaStatuses?.[type]];
      const [was, is] = [upIn(old), upIn(now)];
      return old?.failed === now?.failed && (is === was || (was < is && is < replicas));
    })
  );
}

/** The replicas that run or have succeeded. */
export const upIn = (counts: Counts | undefined): number => (counts?.active ?? 0) + (counts?.succeeded ?? 0);

function replicaStatus(
  { job, framework }: Scene,
  type: string,
  { active, succeeded, failed }: Counts,
): ReplicaStatus {
  // The autoscaler reads it through the scale subresource. A broken job's names may not fit into one.
  const labels = replicaLabels(job.selector, type);
  const hasSelector = framework.kind.scalable && Object.values(labels).every(isLabelValue);
  return {
    ...(active ? { active } : {}),
    ...(succeeded ? { succeeded } : {}),
    ...(failed ? { failed } : {}),
    ...(hasSelector && { selector: formatSelector(labels) }),
  };
}
