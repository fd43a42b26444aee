import type { JobCondition, JobSpec, JobStatus } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { Difference } from './diff.fixture.ts';

export interface Job {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta & { name: string };
  readonly spec: JobSpec & Record<string, unknown>;
  readonly status?: JobStatus;
}

/** Times only say whether they are set, and messages are left out. */
export interface StatusView extends Omit<JobStatus, 'conditions'> {
  /** Such as `{ Running: 'True TFJobRunning' }`. */
  readonly conditions?: Partial<Record<JobCondition['type'], string>>;
  /** The type of the last condition, which clients show. */
  readonly state?: string;
}

export type PodView = Pod & { readonly isNew?: true };

/** One job and its children, each under `Kind/name`. */
export type View = Readonly<Record<string, unknown>> & {
  readonly Job?: Omit<Job, 'status'> & { readonly status: StatusView };
};

export function statusView({ conditions = [], ...status }: JobStatus = {}): StatusView {
  return {
    ...status,
    startTime: status.startTime && 'set',
    completionTime: status.completionTime && 'set',
    lastReconcileTime: status.lastReconcileTime && 'set',
    conditions: Object.fromEntries(conditions.map((each) => [each.type, `${each.status} ${each.reason}`])),
    state: conditions.at(-1)?.type,
  };
}

export function podView(pod: Pod): PodView {
  // The API server picks the grace period by the pod's phase at the moment of deletion, which depends on timing.
  const { deletionGracePeriodSeconds, ...metadata } = pod.metadata ?? {};
  return { ...pod, metadata, status: { phase: pod.status?.phase } };
}

/** Sorted, so that a seed picks the same child whichever was made first. */
export const named = <T>(view: View, kind: string): [string, T][] =>
  Object.keys(view)
    .filter((key) => key.startsWith(`${kind}/`))
    .sort()
    .map((key) => [key.slice(kind.length + 1), view[key] as T]);

export const podOf = (view: View, name: string) => view[`Pod/${name}`] as PodView | undefined;

export const isTrue = (
  { Job }: View,
  type: 'Succeeded' | 'Failed' | 'Restarting' | 'Running' | 'Suspended',
) => Job?.status.conditions?.[type]?.startsWith('True') ?? false;

export const hasEnded = (view: View) => !view.Job || isTrue(view, 'Succeeded') || isTrue(view, 'Failed');

export const kindIn = ({ object }: Difference) => object.split('/')[0];
export const nameIn = ({ object }: Difference) => object.split('/')[1] ?? '';

export const at = (difference: Difference, kind: string, path: string | RegExp) =>
  kindIn(difference) === kind &&
  (typeof path === 'string' ? difference.path === path : path.test(difference.path));
