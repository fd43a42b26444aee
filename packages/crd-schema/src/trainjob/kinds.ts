import * as z from 'zod';
import type { ResourceDefinition } from '../schema/resource-definition.ts';
import { withEmbeddedDefaults } from './embedded-defaults.ts';
import { trainJobSpec, type TrainJobObject, type TrainJobSpec } from './job-spec.ts';
import { trainJobStatus } from './job-status.ts';
import { TRAINER_GROUP, TRAINER_V1ALPHA1 } from './names.ts';
import { runtimeRules } from './rules/runtime.ts';
import { jobRules } from './rules/trainjob.ts';
import { runtimeSpec, type RuntimeObject, type RuntimeSpec } from './runtime-spec.ts';

export interface TrainJobDefinition extends ResourceDefinition<TrainJobSpec> {
  /** Never set; it only carries the type of the objects. */
  readonly type?: TrainJobObject;
}

export interface RuntimeDefinition extends ResourceDefinition<RuntimeSpec> {
  /** Never set; it only carries the type of the objects. */
  readonly type?: RuntimeObject;
}

export const TrainJob: TrainJobDefinition = {
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'TrainJob',
  singular: 'trainjob',
  plural: 'trainjobs',
  namespaced: true,
  description: 'A training run, whose pods come from a TrainingRuntime or a ClusterTrainingRuntime.',
  spec: trainJobSpec,
  status: trainJobStatus,
  rules: jobRules,
  adjustSchema: withEmbeddedDefaults,
  columns: [
    { name: 'State', type: 'string', jsonPath: '.status.conditions[-1:].type' },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ],
};

export const TrainingRuntime: RuntimeDefinition = {
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'TrainingRuntime',
  singular: 'trainingruntime',
  plural: 'trainingruntimes',
  namespaced: true,
  description: 'Pod templates and a framework for the TrainJobs of one namespace.',
  spec: runtimeSpec,
  status: z.never(),
  rules: runtimeRules,
  adjustSchema: withEmbeddedDefaults,
  columns: [],
};

export const ClusterTrainingRuntime: RuntimeDefinition = {
  ...TrainingRuntime,
  kind: 'ClusterTrainingRuntime',
  singular: 'clustertrainingruntime',
  plural: 'clustertrainingruntimes',
  namespaced: false,
  description: 'Pod templates and a framework for the TrainJobs of every namespace.',
};

/** These are not in `allKinds`: a program that applies all of those CRDs must not overwrite Kubeflow Trainer's. */
export const trainerKinds: readonly ResourceDefinition[] = [
  TrainJob,
  TrainingRuntime,
  ClusterTrainingRuntime,
];

/** The kind that the job's `runtimeRef` names, or undefined if that is not a kind of runtime. */
export function runtimeKindOf(job: TrainJobObject): RuntimeDefinition | undefined {
  const ref = job.spec?.runtimeRef;
  if (!ref || (ref.apiGroup ?? TRAINER_GROUP) !== TRAINER_GROUP) return undefined;
  const name = ref.kind ?? ClusterTrainingRuntime.kind;
  return [TrainingRuntime, ClusterTrainingRuntime].find(({ kind }) => kind === name);
}
