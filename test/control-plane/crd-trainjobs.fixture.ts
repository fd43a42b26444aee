// TrainJobs and runtimes for the tests of the CRDs and of the webhook.
import { STEP_LABEL, TRAINER_V1ALPHA1 } from '@muster/crd-schema';

export const replicatedJob = (name: string, step?: string, pod: object = {}) => ({
  name,
  template: {
    ...(step && { metadata: { labels: { [STEP_LABEL]: step } } }),
    spec: { template: { spec: { containers: [{ name: 'node', image: 'trainer' }], ...pod } } },
  },
});

export const runtime = (metadata: object, spec: object = {}, jobSet: object = {}) => ({
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'namespace' in metadata ? 'TrainingRuntime' : 'ClusterTrainingRuntime',
  metadata,
  spec: {
    mlPolicy: { torch: {} },
    template: { spec: { replicatedJobs: [replicatedJob('node', 'trainer')], ...jobSet } },
    ...spec,
  },
});

export const trainJob = (metadata: object, spec: object = {}) => ({
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'TrainJob',
  metadata,
  spec: { runtimeRef: { name: 'torch', kind: 'TrainingRuntime' }, ...spec },
});

/** An entry of `runtimePatches` that changes the pods of one replicated job. */
export const podPatch = (pod: object, manager = 'example.com/team', name = 'node') => ({
  manager,
  trainingRuntimeSpec: {
    template: { spec: { replicatedJobs: [{ name, template: { spec: { template: { spec: pod } } } }] } },
  },
});
