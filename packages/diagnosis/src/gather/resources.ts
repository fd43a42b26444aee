import { defineResource } from '@muster/kube-client';
import type { ResourceQuota } from '@muster/kubernetes-api/core/v1';
import type { PodGroupOrWorkload } from '../evidence.ts';

export const TRAINING_LEASE = '1ca428e5.training-operator.kubeflow.org';
export const TRAINJOB_LEASE = 'trainjob-operator.muster';
export const SHUFFLE_LEASE = 'rss-controller-uniffle.apache.org';
/** Kueue puts it on a Workload, with the uid of its job. */
export const JOB_UID_LABEL = 'kueue.x-k8s.io/job-uid';

export const Quotas = defineResource<ResourceQuota>('v1', 'ResourceQuota', 'resourcequotas');
export const JobSets = defineResource('jobset.x-k8s.io/v1alpha2', 'JobSet', 'jobsets');
export const POD_GROUPS = ['scheduling.volcano.sh/v1beta1', 'scheduling.x-k8s.io/v1alpha1'].map((version) =>
  defineResource<PodGroupOrWorkload>(version, 'PodGroup', 'podgroups'),
);
/** The newest version first. */
export const WORKLOADS = ['v1beta2', 'v1beta1'].map((version) =>
  defineResource<PodGroupOrWorkload>(`kueue.x-k8s.io/${version}`, 'Workload', 'workloads'),
);
