import { STEP_LABEL, TRAINER_V1ALPHA1 } from '@muster/crd-schema';

export interface Parts {
  readonly step?: string | undefined;
  /** Fields of the one container, which is named `node` unless they say otherwise. */
  readonly container?: object | undefined;
  readonly pod?: object | undefined;
  readonly metadata?: object | undefined;
  readonly job?: object | undefined;
  readonly [field: string]: unknown;
}

export function replicated(name: string, { step, container, pod, metadata, job, ...fields }: Parts = {}) {
  const containers = [{ name: 'node', image: 'example.com/runtime:1', ...container }];
  return {
    name,
    ...fields,
    template: {
      metadata: step && { labels: { [STEP_LABEL]: step } },
      spec: { ...job, template: { metadata, spec: { containers, ...pod } } },
    },
  };
}

export const trainerStep = (parts: Parts = {}) => replicated('node', { step: 'trainer', ...parts });

export const runtimeOf = (name: string, spec: object, kind = 'TrainingRuntime') => ({
  apiVersion: TRAINER_V1ALPHA1,
  kind,
  metadata: { name },
  spec,
});

export const jobOf = (
  name: string,
  runtime: { kind?: string; metadata?: { name?: string } },
  spec: object = {},
) => ({
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'TrainJob',
  metadata: { name },
  spec: { runtimeRef: { kind: runtime.kind, name: runtime.metadata?.name }, ...spec },
});

/** A patch of the pod templates of the named replicated jobs. */
export const patchOf = (
  templates: Record<string, object>,
  manager = 'example.com/team',
  metadata?: object,
) => ({
  manager,
  trainingRuntimeSpec: {
    template: {
      metadata,
      spec: {
        replicatedJobs: Object.entries(templates).map(([name, template]) => ({
          name,
          template: { spec: { template } },
        })),
      },
    },
  },
});
