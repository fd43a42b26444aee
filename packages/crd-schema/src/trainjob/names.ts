export const TRAINER_GROUP = 'trainer.kubeflow.org';
export const TRAINER_V1ALPHA1 = 'trainer.kubeflow.org/v1alpha1';

export const MANAGED_BY_TRAINER = 'trainer.kubeflow.org/trainjob-controller';

/** On the Job template of a replicated job. It says which part of a TrainJob's spec applies to that job. */
export const STEP_LABEL = 'trainer.kubeflow.org/trainjob-ancestor-step';

/** The values of `STEP_LABEL`, each with the container that the TrainJob's settings go into. */
export const STEP_CONTAINERS = {
  trainer: 'node',
  'dataset-initializer': 'dataset-initializer',
  'model-initializer': 'model-initializer',
} as const;
export type Step = keyof typeof STEP_CONTAINERS;

/** The manager of the entry of `runtimePatches` in which Kueue places an admitted job. */
export const KUEUE_PATCH_MANAGER = 'kueue.x-k8s.io/manager';
