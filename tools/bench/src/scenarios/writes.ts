import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { defineResource, type Resource, type Stored } from '@muster/kube-client';
import { pytorch, trainingJobControllers } from '@muster/training-job-controller';

export interface Write {
  readonly resource: Resource;
  readonly object: { readonly metadata: { readonly name: string } };
}

const NOTHING = {
  children: () => [],
  departed: () => [],
  find: () => undefined,
  reading: () => undefined,
  writtenStatus: undefined,
};

export const Jobs = defineResource<TrainingJob>(PyTorchJob.apiVersion, PyTorchJob.kind, PyTorchJob.plural);

/** Every object that the operator would create for this job, from the operator's own planner. */
export function plannedWrites(job: Stored<TrainingJob>): Write[] {
  return trainingJobControllers([pytorch], { writesPerPass: Infinity })
    .flatMap(({ plan, owners }) => plan(owners.trim(job, undefined), NOTHING, Date.now()).actions ?? [])
    .filter((action) => action.verb === 'create');
}
