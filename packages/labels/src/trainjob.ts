import type { Labels } from './metadata.ts';

/** The keys by which Kubeflow's SDK and Kueue find a TrainJob's pods. JobSet and the Job controller set them for Trainer. */
export const JobSetLabel = {
  jobName: 'jobset.sigs.k8s.io/jobset-name',
  replicatedJob: 'jobset.sigs.k8s.io/replicatedjob-name',
  completionIndex: 'batch.kubernetes.io/job-completion-index',
} as const;

/** A replicated job with several replicas repeats each completion index. This label numbers its pods from first to last. */
export const REPLICA_INDEX_LABEL = 'muster/replica-index';

/** The labels of every TrainJob's pods. The pods of real JobSets lack them. */
export const TRAINJOB_PODS: Labels = { 'muster/managed-by': 'trainjob-operator' };

/** Selects every pod of one TrainJob. */
export function trainJobSelector(job: string): Labels {
  return { ...TRAINJOB_PODS, [JobSetLabel.jobName]: job };
}
