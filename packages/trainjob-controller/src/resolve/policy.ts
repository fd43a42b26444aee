import { type RuntimeSpec, STEP_CONTAINERS, type TrainJobSpec } from '@muster/crd-schema';
import type { EnvVar } from '@muster/kubernetes-api/core/v1';
import { JobSetLabel } from '@muster/labels';
import type { ContainerChange } from './container-changes.ts';
import type { ReplicatedJob } from './resolved-job.ts';

/** The name of the trainer's container, and under MPI of the replicated job whose pods run the ranks. */
export const NODE = STEP_CONTAINERS.trainer;

/** The port at which the first node waits for the others. */
export const RENDEZVOUS_PORT = 29500;

/** What an ML policy can read. */
export interface Training {
  readonly name: string;
  readonly subdomain: string;
  readonly runtimeName: string;
  readonly mlPolicy: RuntimeSpec['mlPolicy'];
  /** The job's own settings, empty if it has none. */
  readonly trainer: NonNullable<TrainJobSpec['trainer']>;
  /** The trainer's command in the runtime. */
  readonly runtimeCommand: readonly string[];
  /** Patched and counted. */
  readonly replicatedJobs: readonly ReplicatedJob[];
  /** The number of the trainer's pods, and the address of the first. */
  readonly nodes: number;
  readonly firstHost: string;
  /** Those of one node, rounded up. */
  readonly gpus: number;
  readonly cpus: number;
}

/** What a policy sets on the trainer's container. The job's own variables are set after it, so they win. */
export type TrainerPolicy = (training: Training) => ContainerChange;

/** Stands for the pod's index, which a template cannot hold as text since it is the same for all pods. */
export const POD_INDEX = {
  fieldRef: { fieldPath: `metadata.annotations['${JobSetLabel.completionIndex}']` },
};

export function envVars(env: Readonly<Record<string, string | number | typeof POD_INDEX>>): EnvVar[] {
  return Object.entries(env).map(([name, value]) =>
    typeof value === 'object' ? { name, valueFrom: value } : { name, value: String(value) },
  );
}
