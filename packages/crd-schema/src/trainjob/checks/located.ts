// The parts of a runtime and of a job's patches, each with its path. The checks get pruned objects: every field has the
// right type, but a required one may be missing. The defaults here spare each check from allowing for that.

import type { Container, PodSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { entryPath } from '../../validation/field-error.ts';
import type { PodSpecPatch, ReplicatedJobPatch, TrainJobSpec } from '../job-spec.ts';
import type { ReplicatedJobSpec } from '../jobset-spec.ts';
import type { Step } from '../names.ts';
import { replicatedJobsOf, stepOf } from '../pod-counts.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';

export const JOBSET_PATH = 'spec.template.spec';
export const CONTAINER_LISTS = ['containers', 'initContainers'] as const;

export interface LocatedJob {
  readonly name: string;
  readonly step: Step | undefined;
  readonly path: string;
  readonly spec: ReplicatedJobSpec;
  readonly job: Partial<NonNullable<ReplicatedJobSpec['template']['spec']>>;
  readonly jobPath: string;
  readonly template: PodTemplateSpec;
  readonly pod: PodSpec;
  readonly podPath: string;
}

export function locateJobs(runtime: RuntimeSpec): LocatedJob[] {
  return replicatedJobsOf({ spec: runtime }).map((spec, index) => {
    const path = entryPath(`${JOBSET_PATH}.replicatedJobs`, index);
    const job: LocatedJob['job'] = spec.template?.spec ?? {};
    const template = job.template ?? {};
    return {
      name: spec.name ?? '',
      step: stepOf(spec),
      path,
      spec,
      job,
      jobPath: `${path}.template.spec`,
      template,
      pod: { containers: [], ...template.spec },
      podPath: `${path}.template.spec.template.spec`,
    };
  });
}

/** What one manager changes in one replicated job. */
export interface LocatedPatch {
  readonly manager: string;
  readonly name: string;
  readonly path: string;
  readonly spec: ReplicatedJobPatch;
  readonly pod: PodSpecPatch;
  readonly podPath: string;
}

export function locatePatches({ runtimePatches = [] }: TrainJobSpec): LocatedPatch[] {
  return runtimePatches.flatMap(({ manager, trainingRuntimeSpec }, position) =>
    (trainingRuntimeSpec?.template?.spec?.replicatedJobs ?? []).map((spec, index) => {
      const path = entryPath(`${patchedTemplatePath(position)}.spec.replicatedJobs`, index);
      const pod = spec.template?.spec?.template?.spec ?? {};
      return {
        manager,
        name: spec.name ?? '',
        path,
        spec,
        pod,
        podPath: `${path}.template.spec.template.spec`,
      };
    }),
  );
}

export const patchedTemplatePath = (position: number): string =>
  `${entryPath('spec.runtimePatches', position)}.trainingRuntimeSpec.template`;

/** A job with the runtime that it is checked against. */
export interface JobOnRuntime {
  readonly name: string;
  readonly spec: TrainJobSpec;
  readonly patches: readonly LocatedPatch[];
  /** Such as `ClusterTrainingRuntime "torch-distributed"`. */
  readonly runtimeTitle: string;
  readonly runtime: RuntimeSpec;
  readonly jobs: readonly LocatedJob[];
}

type Mounting = Pick<Container, 'name' | 'volumeMounts'>;

export const containersOf = (pod: Pick<PodSpecPatch, 'containers' | 'initContainers'>): Mounting[] =>
  CONTAINER_LISTS.flatMap((list) => pod[list] ?? []);

export const mounts = ({ volumeMounts = [] }: Mounting, volume: string): boolean =>
  volumeMounts.some(({ name }) => name === volume);

const MAX_LISTED = 10;

/** The end of a message that offers names to choose from. */
export function choices(items: readonly { readonly name: string }[]): string {
  const names = items.slice(0, MAX_LISTED).map(({ name }) => String(name).slice(0, 63));
  return names.length === 0
    ? 'it has none'
    : `it has ${names.join(', ')}${items.length > MAX_LISTED ? ' and more' : ''}`;
}
