import { type RuntimeObject, type RuntimeSpec, STEP_LABEL, type TrainJobObject } from '@muster/crd-schema';
import type { Container } from '@muster/kubernetes-api/core/v1';
import { resolveTrainJob } from './resolve.ts';
import type { ResolvedJob } from './resolved-job.ts';

interface Parts {
  readonly step?: string;
  /** Fields of the one container, which is named `node` unless they say otherwise. */
  readonly container?: object;
  readonly pod?: object;
  readonly metadata?: object;
  readonly job?: object;
  readonly [field: string]: unknown;
}

export function replicated(name: string, { step, container, pod, metadata, job, ...fields }: Parts = {}) {
  const containers = [{ name: 'node', image: 'runtime:1', ...container }];
  return {
    name,
    ...fields,
    template: {
      ...(step && { metadata: { labels: { [STEP_LABEL]: step } } }),
      spec: { ...job, template: { ...(metadata && { metadata }), spec: { containers, ...pod } } },
    },
  };
}

export const trainerStep = (parts: Parts = {}) => replicated('node', { step: 'trainer', ...parts });

/** Resolves the job `j`. Both objects are frozen, so that any change to them throws. */
export function resolve(
  spec: object,
  runtime: Omit<RuntimeSpec, 'template'> & { readonly metadata?: object } = {},
  jobSet: object = {},
): ResolvedJob {
  const { metadata, ...policies } = runtime;
  const job = { metadata: { name: 'j' }, spec: { runtimeRef: { name: 'r' }, ...spec } };
  const template = { metadata, spec: { replicatedJobs: [trainerStep()], ...jobSet } };
  return resolveTrainJob(
    frozen(job) as TrainJobObject,
    frozen({ spec: { ...policies, template } }) as RuntimeObject,
  );
}

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

export const podOf = ({ replicatedJobs }: ResolvedJob, name = 'node') =>
  replicatedJobs.find((each) => each.name === name)?.template.spec;

export const firstContainer = (resolved: ResolvedJob, name?: string) => podOf(resolved, name)?.containers[0];

/** Each variable as `NAME=value`, or with the path of the field that it refers to. */
export const envLines = (container: Container | undefined) =>
  container?.env?.map(({ name, value, valueFrom }) => `${name}=${value ?? valueFrom?.fieldRef?.fieldPath}`) ??
  [];

export const INDEX = "metadata.annotations['batch.kubernetes.io/job-completion-index']";
