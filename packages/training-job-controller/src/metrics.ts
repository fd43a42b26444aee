import type { Count, CounterSpec, HistogramSpec } from '@muster/controller-runtime';
import type { TrainingKind } from '@muster/crd-schema';
import type { Framework } from './framework.ts';

const jobCounter = (what: string, help: string): CounterSpec => ({
  name: `training_operator_jobs_${what}_total`,
  help,
  labelNames: ['job_namespace', 'framework'],
});

export const counters = {
  created: jobCounter('created', 'Jobs that were seen for the first time.'),
  deleted: jobCounter('deleted', 'Jobs that were deleted, by anyone.'),
  successful: jobCounter('successful', 'Jobs that succeeded.'),
  failed: jobCounter('failed', 'Jobs that failed.'),
  restarted: jobCounter('restarted', 'Replicas that were restarted in a new pod.'),
  restarts: {
    name: 'muster_training_restarts_total',
    help: 'Restarts of a pod or of a whole job, by the reason for the first failure.',
    labelNames: ['job_namespace', 'framework', 'scope', 'cause'],
  },
  restartsInPlace: {
    name: 'muster_training_in_place_restarts_total',
    help: 'Restarts of jobs that ask to restart in place, by whether the pods were kept or re-created.',
    labelNames: ['job_namespace', 'framework', 'pods'],
  },
  podsCreated: { name: 'created_pods_total', help: 'Pods created.' },
  podsDeleted: { name: 'deleted_pods_total', help: 'Pods deleted.' },
  podsFailed: {
    name: 'failed_pods_total',
    help: 'Pods that failed, or were removed by others while they ran.',
  },
  podGroupsCreated: { name: 'created_pod_groups_total', help: 'PodGroups created.' },
  podGroupsDeleted: { name: 'deleted_pod_groups_total', help: 'PodGroups deleted.' },
} as const satisfies Record<string, CounterSpec>;

const DURATION_BUCKETS = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200];

export const histograms = {
  timeToRunning: {
    name: 'muster_training_time_to_running_seconds',
    help: "From a job's start or resume until all of its replicas first run.",
    labelNames: ['framework'],
    buckets: DURATION_BUCKETS,
  },
  timeToRecover: {
    name: 'muster_training_time_to_recover_seconds',
    help: 'From a failure until all replicas run again.',
    labelNames: ['framework', 'scope'],
    buckets: DURATION_BUCKETS,
  },
} as const satisfies Record<string, HistogramSpec>;

/** Counts a job under Muster's metric, and under that of the operator that it replaces, if that had its own. */
export function countTransition(
  what: 'created' | 'successful' | 'failed',
  { kind, upstreamCompat }: Framework,
  namespace: string,
): Count[] {
  const counter = upstreamCompat?.metrics?.counters[what];
  return [countJob(counters[what], kind, namespace), ...(counter ? [{ counter }] : [])];
}

export function countJob(counter: CounterSpec, kind: TrainingKind, namespace: string, by = 1): Count {
  return { counter, labels: { job_namespace: namespace, framework: kind.framework }, by };
}
