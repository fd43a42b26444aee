import { STEP_LABEL, TRAINER_V1ALPHA1 } from './names.ts';

export const JOBS = 'spec.template.spec.replicatedJobs';

/** A replicated job. `job` goes into the spec of its Job, and `pod` into that of its pods. */
export const replicated = (
  name,
  { step = undefined, job = {}, pod = {}, container = {}, ...fields } = {},
) => ({
  name,
  ...fields,
  template: {
    metadata: { labels: step ? { [STEP_LABEL]: step } : {} },
    spec: {
      ...job,
      template: {
        spec: {
          containers: [{ name: step?.endsWith('initializer') ? step : 'node', image: 'a', ...container }],
          ...pod,
        },
      },
    },
  },
});

export const trainer = (fields = {}) => replicated('node', { step: 'trainer', ...fields });

export const runtimeOf = ({
  jobs = [trainer()],
  jobSet = {},
  metadata = {},
  template = {},
  ...spec
} = {}) => ({
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'ClusterTrainingRuntime',
  metadata: { name: 'torch', ...metadata },
  spec: {
    mlPolicy: { torch: {} },
    template: { ...template, spec: { replicatedJobs: jobs, ...jobSet } },
    ...spec,
  },
});

export const mpiRuntime = (mpi = {}, numNodes = 1) =>
  runtimeOf({
    mlPolicy: { numNodes, mpi },
    jobs: [replicated('node'), replicated('launcher', { step: 'trainer' })],
  });

export const jobOf = ({ metadata = {}, ...spec } = {}) => ({
  apiVersion: TRAINER_V1ALPHA1,
  kind: 'TrainJob',
  metadata: { name: 'job', ...metadata },
  spec: { runtimeRef: { name: 'torch' }, ...spec },
});

export const patchOf = (pod, { name = 'node', manager = 'example.com/team' } = {}) => ({
  manager,
  trainingRuntimeSpec: {
    template: { spec: { replicatedJobs: [{ name, template: { spec: { template: { spec: pod } } } }] } },
  },
});

/** Copies of `value`, in each of which one field at any depth is missing or holds something else. */
export function* corruptions(value) {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value))
    for (const other of [undefined, 'constructor', -1, {}, [null], ...corruptions(child)])
      yield Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: other });
}
