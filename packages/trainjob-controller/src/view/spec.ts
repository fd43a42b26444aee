import {
  applyDefaults,
  type JobDefaults,
  jobSettings,
  readJobDefaults,
  type ReplicaSpec,
  type RunPolicy,
  RunPolicyDefault,
  type TrainJobObject,
} from '@muster/crd-schema';
import { defaultRestartLimit } from '../failures/limits.ts';
import type { ReplicatedJob, ResolvedJob } from '../resolve/resolved-job.ts';
import { type EngineSpec, trainJobKind } from './kind.ts';

type Annotations = Readonly<Record<string, string>>;

/** `defaults` are those in the job's record. */
export function engineSpecOf(
  job: Pick<TrainJobObject, 'spec'> & { readonly annotations: Annotations },
  resolved: ResolvedJob,
  defaults: JobDefaults = {},
): EngineSpec {
  const { annotations, spec: { suspend, activeDeadlineSeconds } = {} } = job;
  const own = readJobDefaults(annotations);
  const isSet = (key: string): boolean =>
    [own.values, ...Object.values(defaults)].some((values) => values?.[key] !== undefined);
  const runPolicy: RunPolicy = {
    ...own.runPolicy,
    suspend,
    ...(activeDeadlineSeconds !== undefined && { activeDeadlineSeconds }),
    // JobSet deletes the pods that still run when it ends, and keeps the others.
    ...(!isSet(RunPolicyDefault.cleanPodPolicy) && { cleanPodPolicy: 'Running' }),
  };
  const { policy } = jobSettings(trainJobKind, { ...applyDefaults(trainJobKind, {}), annotations }, defaults);
  if (policy.restartScope === 'job' && !isSet(RunPolicyDefault.backoffLimit))
    runPolicy.backoffLimit = defaultRestartLimit(resolved);

  const entries = resolved.replicatedJobs.map((each) => [each.name, replicaSpecOf(each)]);
  return { replicaSpecs: Object.fromEntries(entries), runPolicy, resolved };
}

function replicaSpecOf({ jobs, podsPerJob, template }: ReplicatedJob): ReplicaSpec {
  const replicas = jobs * podsPerJob;
  if (!template.spec) return { replicas };
  const { restartPolicy, ...spec } = template.spec;
  return { replicas, restartPolicy, template: { ...template, spec } } as ReplicaSpec;
}

/** What a job says of itself when its runtime is not known. It has no containers, so no pod is built from it. */
export function withoutRuntime({ spec, status }: Pick<TrainJobObject, 'spec' | 'status'>): ResolvedJob {
  const replicatedJobs = (status?.jobsStatus ?? []).map(({ name }): ReplicatedJob => {
    const isTrainer = name === trainJobKind.mainContainer;
    return {
      name,
      step: isTrainer ? 'trainer' : undefined,
      groupName: '',
      jobs: 1,
      podsPerJob: (isTrainer && spec?.trainer?.numNodes) || 1,
      template: {},
      mainContainer: name.endsWith('-initializer') ? name : trainJobKind.mainContainer,
      dependsOn: [],
      backoffLimit: 0,
    };
  });
  return { replicatedJobs, successPolicy: { operator: 'All', targets: [] }, claims: [] };
}
