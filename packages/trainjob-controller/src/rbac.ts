import { groupOf } from '@muster/controller-runtime';
import { ClusterTrainingRuntime, TRAINER_GROUP, TrainingRuntime } from '@muster/crd-schema';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import { type JobPolicy, trainingRules } from '@muster/training-job-controller/engine';
import { trainJobFramework } from './framework.ts';
import { jobSets } from './jobsets.ts';

const READ = ['get', 'list', 'watch'];

/** The RBAC permissions needed to run TrainJobs, with leader election and either gang scheduler. */
export function trainJobRules(policies?: readonly JobPolicy[]): PolicyRule[] {
  const runtimes = [TrainingRuntime, ClusterTrainingRuntime];
  const related = [...runtimes, jobSets.resource];
  return [
    ...trainingRules([trainJobFramework], policies),
    { apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: [...READ, 'create', 'patch'] },
    { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: [...READ, 'create', 'patch', 'delete'] },
    ...related.map(({ apiVersion, plural }) => ({
      apiGroups: [groupOf(apiVersion)],
      resources: [plural],
      verbs: READ,
    })),
    // A runtime is patched only to remove Trainer's old finalizer.
    ...runtimes.map(({ plural }) => ({ apiGroups: [TRAINER_GROUP], resources: [plural], verbs: ['patch'] })),
    {
      apiGroups: ['apiextensions.k8s.io'],
      resources: ['customresourcedefinitions'],
      resourceNames: related.map(({ apiVersion, plural }) => `${plural}.${groupOf(apiVersion)}`),
      verbs: ['watch'],
    },
  ];
}
