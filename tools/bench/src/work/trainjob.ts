import {
  ClusterTrainingRuntime,
  type RuntimeObject,
  STEP_LABEL,
  TRAINER_V1ALPHA1,
  TrainJob,
  type TrainJobObject,
} from '@muster/crd-schema';
import { defineResource } from '@muster/kube-client';
import { type ExpectedNames, NAMESPACE } from './jobs.ts';

const NAME = 'large';

export const TrainJobs = defineResource<TrainJobObject>(TRAINER_V1ALPHA1, TrainJob.kind, TrainJob.plural);
export const Runtimes = defineResource<RuntimeObject>(
  TRAINER_V1ALPHA1,
  ClusterTrainingRuntime.kind,
  ClusterTrainingRuntime.plural,
  'Cluster',
);

const pod = { spec: { containers: [{ name: 'node', image: 'example.invalid/train:1' }] } };
const node = {
  name: 'node',
  template: { metadata: { labels: { [STEP_LABEL]: 'trainer' } }, spec: { template: pod } },
};

export const TORCH_RUNTIME = {
  metadata: { name: 'torch' },
  spec: { mlPolicy: { torch: {} }, template: { spec: { replicatedJobs: [node] } } },
};

export const trainJobOf = (numNodes: number, namespace = NAMESPACE): TrainJobObject => ({
  metadata: { namespace, name: NAME },
  spec: {
    runtimeRef: { name: TORCH_RUNTIME.metadata.name },
    trainer: { numNodes, command: ['torchrun', 'train.py'] },
  },
});

/** A pod of the Job controller is known by its `generateName`, which is its hostname and a dash. */
export const trainJobNamesOf = (nodes: number, ending: '' | '-'): ExpectedNames => ({
  pods: Array.from({ length: nodes }, (_, index) => `${NAME}-node-0-${index}${ending}`),
  services: [NAME],
});
