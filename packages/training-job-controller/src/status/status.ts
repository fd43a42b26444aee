import { isDeepStrictEqual } from 'node:util';
import {
  normal,
  type Report,
  type StatusWrite,
  timestamp,
  waitIn,
  withWaits,
} from '@muster/controller-runtime';
import type { JobStatus, ReplicaStatus } from '@muster/crd-schema';
import { formatSelector, isLabelValue, replicaLabels } from '@muster/labels';
import type { ReconcileContext } from '../engine.ts';
import type { Job } from '../job.ts';
import { countTransition } from '../metrics.ts';
import { Conditions, trueCondition } from './conditions.ts';

export type Counts = Pick<ReplicaStatus, 'active' | 'succeeded' | 'failed'>;

export interface StatusChange extends Pick<JobStatus, 'startTime' | 'completionTime' | 'lastReconcileTime'> {
  readonly conditions: Conditions;
  counts(type: string): Counts;
}

/** How messages name a job. */
export function title({ kind, namespace, name }: Pick<Job, 'kind' | 'namespace' | 'name'>): string {
  return `${kind} ${namespace}/${name}`;
}

/** `text` may end in a program's error, which may have a full stop of its own. */
export const withFullStop = (text: string): string => (text.endsWith('.') ? text : `${text}.`);

/** The stored conditions without their waits, which `nameWaits` works out afresh, and with Created if it is missing. */
export function conditionsOf({ job, status, now }: ReconcileContext): Conditions {
  const stored = (status.conditions ?? []).map((condition) =>
    waitIn(condition.message) ? { ...condition, message: withWaits(condition.message ?? '', []) } : condition,
  );
  return new Conditions(stored, job.kind, timestamp(now)).set('Created', `${title(job)} is created.`);
}

/** The job's whole status. The executor stores it and then sends `reports`, or does neither if it is unchanged. */
export function statusWrite(
  context: ReconcileContext,
  change: StatusChange,
  reports: readonly Report[] = [],
): StatusWrite<JobStatus> {
  const { job, status } = context;
  const { conditions, counts, ...times } = change;
  const value: JobStatus = {
    ...status,
    ...times,
    conditions: conditions.toList(),
    replicaStatuses: Object.fromEntries(
      job.groups.map(({ type }) => [type, replicaStatus(context, type, counts(type))]),
    ),
  };
  const onSuccess = [...(trueCondition(status, 'Created') ? [] : createdReports(context)), ...reports];
  const canWait = onSuccess.length === 0 && onlyReportsProgress(context, value);
  return { value, onSuccess, ...(canWait && { canWait }) };
}

function createdReports({ job, framework }: ReconcileContext): Report[] {
  const events = framework.upstreamCompat?.announcesCreated
    ? [normal(`${job.kind}Created`, `${title(job)} is created.`)]
    : [];
  return [...events, ...countTransition('created', framework, job.namespace)];
}

/**
 * Whether the only change is that more replicas of a type are up, though not yet all. Clients wait for a type to be
 * complete and react to a falling count, so those changes are written at once.
 */
function onlyReportsProgress({ job, status }: ReconcileContext, next: JobStatus): boolean {
  const { replicaStatuses: stored = {} } = status;
  return (
    isDeepStrictEqual({ ...next, replicaStatuses: stored }, status) &&
    job.groups.every(({ type, replicas }) => {
      const [before, after] = [stored[type], next.replicaStatuses?.[type]];
      const [upBefore, upAfter] = [countUp(before), countUp(after)];
      return (
        before?.failed === after?.failed &&
        (upAfter === upBefore || (upBefore < upAfter && upAfter < replicas))
      );
    })
  );
}

const countUp = (counts: Counts | undefined): number => (counts?.active ?? 0) + (counts?.succeeded ?? 0);

function replicaStatus(
  { job, framework }: ReconcileContext,
  type: string,
  { active, succeeded, failed }: Counts,
): ReplicaStatus {
  // An autoscaler reads the selector through the scale subresource. An invalid job's names may not be label values.
  const labels = replicaLabels(job.selector, type);
  const hasSelector = framework.kind.scalable && Object.values(labels).every(isLabelValue);
  return {
    ...(active ? { active } : {}),
    ...(succeeded ? { succeeded } : {}),
    ...(failed ? { failed } : {}),
    ...(hasSelector && { selector: formatSelector(labels) }),
  };
}
