import type { Count, CounterSpec } from '@muster/controller-runtime';
import type { TrainingKind } from '@muster/crd-schema';

const perJob = (what: string, help: string): CounterSpec => ({
  name: `training_operator_jobs_${what}_total`,
  help,
  labelNames: ['job_namespace', 'framework'],
});

export const counters = {
  created: perJob('created', 'Jobs that were seen for the first time.'),
  deleted: perJob('deleted', 'Jobs that were deleted, by anyone.'),
  successful: perJob('successful', 'Jobs that succeeded.'),
  failed: perJob('failed', 'Jobs that failed.'),
  restarted: perJob('restarted', 'Replicas that were restarted in a new pod.'),
  podsCreated: { name: 'created_pods_total', help: 'Pods created.' },
  podsDeleted: { name: 'deleted_pods_total', help: 'Pods deleted.' },
  podsFailed: {
    name: 'failed_pods_total',
    help: 'Pods that failed, or were removed by others while they ran.',
  },
  podGroupsCreated: { name: 'created_pod_groups_total', help: 'PodGroups created.' },
  podGroupsDeleted: { name: 'deleted_pod_groups_total', help: 'PodGroups deleted.' },
} as const satisfies Record<string, CounterSpec>;

export function countJob(counter: CounterSpec, kind: TrainingKind, namespace: string, by = 1): Count {
  return { counter, labels: { job_namespace: namespace, framework: kind.framework }, by };
}
