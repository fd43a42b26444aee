// A TrainJob has other fields than a kubeflow.org/v1 job, and hardly any of them can be edited.

import { RunPolicyDefault } from '@muster/crd-schema';
import type { AdvisedTrainJob, AdviceSubject } from './subject.ts';

const V1_FIELDS = {
  suspend: 'spec.runPolicy.suspend',
  backoffLimit: 'runPolicy.backoffLimit',
  deadline: 'runPolicy.activeDeadlineSeconds',
  chartSection: 'trainingOperator',
};

const TRAINJOB_FIELDS: typeof V1_FIELDS = {
  suspend: 'spec.suspend',
  backoffLimit: `${RunPolicyDefault.backoffLimit} annotation`,
  deadline: 'spec.activeDeadlineSeconds',
  chartSection: 'trainJobOperator',
};

const INITIALIZER_FIELDS = new Map([
  ['dataset-initializer', 'spec.initializer.dataset'],
  ['model-initializer', 'spec.initializer.model'],
]);

/** What the user calls these settings in a job of this kind. */
export const fieldsOf = (job: { readonly trainJob?: unknown } | undefined): typeof V1_FIELDS =>
  job?.trainJob ? TRAINJOB_FIELDS : V1_FIELDS;

/** Where the resources of the subject's container are set, as a sentence. It is only for a TrainJob. */
export function whereResourcesAreSet({ job, container = 'node' }: AdviceSubject): string | undefined {
  const { trainJob } = job ?? {};
  if (!trainJob) return undefined;
  return trainJob.takesResourcesPerNode && container === 'node'
    ? 'A TrainJob sets those in spec.trainer.resourcesPerNode, and its replicas in spec.trainer.numNodes. Neither can change, so create the job again.'
    : `Those are set in its runtime, ${trainJob.runtime}.`;
}

export function forInitializer({ job }: AdviceSubject): string | undefined {
  const field = INITIALIZER_FIELDS.get(job?.trainJob?.step ?? '');
  return field && `It is an initializer, so check storageUri, env and secretRef in ${field}.`;
}

/** In place of an edit and a restart, which would give the job the same pods again. */
export function rerunAfterCorrection({ runtime, step }: AdvisedTrainJob, kubectlArgs: string): string {
  const field = INITIALIZER_FIELDS.get(step ?? '');
  if (field)
    return `${field} cannot be edited, so correct it in the manifest and create the job again. If the fault is in ${runtime}, edit that and run a copy: kubectl muster rerun ${kubectlArgs}`;
  return `A TrainJob keeps its spec.trainer, and ${runtime} as it first was. To run a copy, changed by --image, --env, --replicas or an edit of that runtime: kubectl muster rerun ${kubectlArgs}`;
}
