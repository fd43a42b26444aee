import {
  type JobSetSpec,
  type PodCount,
  type ReplicatedJobSpec,
  type Step,
  STEP_CONTAINERS,
  stepOf,
} from '@muster/crd-schema';
import type { PodSpec } from '@muster/kubernetes-api/core/v1';
import { NODE } from './policy.ts';
import type { ReplicatedJob } from './resolved-job.ts';

/** The Job controller's default. */
const BACKOFF_LIMIT = 6;

/** The replicated jobs with their counts, and with the defaults that JobSet and the API server would give them. */
export function replicatedJobsOf(jobSet: JobSetSpec, counts: readonly PodCount[]): ReplicatedJob[] {
  const { replicatedJobs = [], startupPolicy } = jobSet;
  const isInOrder = startupPolicy?.startupPolicyOrder === 'InOrder';
  return replicatedJobs.map((replicatedJob, position) => {
    const { name, groupName = 'default', template: job } = replicatedJob;
    const { jobs = 1, podsPerJob = 1 } = counts[position] ?? {};
    const {
      backoffLimit = BACKOFF_LIMIT,
      activeDeadlineSeconds,
      podFailurePolicy,
      template,
    } = job.spec ?? {};
    const pod: PodSpec = { containers: [], ...template?.spec };
    const step = stepOf(replicatedJob);
    return {
      name,
      step,
      groupName,
      jobs,
      podsPerJob,
      template: { ...template, spec: { ...pod, restartPolicy: pod.restartPolicy || 'OnFailure' } },
      mainContainer: mainContainerOf(pod, step),
      dependsOn: dependenciesOf(replicatedJob, isInOrder ? replicatedJobs[position - 1] : undefined),
      backoffLimit,
      activeDeadlineSeconds,
      podFailurePolicy,
    };
  });
}

function mainContainerOf({ containers }: PodSpec, step: Step | undefined): string {
  const names = containers.map(({ name }) => name);
  const own = step && STEP_CONTAINERS[step];
  return names.find((name) => name === own) ?? names.find((name) => name === NODE) ?? names[0] ?? NODE;
}

/** `previous` is the replicated job that `startupPolicy` starts before this one. */
function dependenciesOf(
  { dependsOn = [] }: ReplicatedJobSpec,
  previous: ReplicatedJobSpec | undefined,
): ReplicatedJob['dependsOn'] {
  return previous && !dependsOn.some(({ name }) => name === previous.name)
    ? [...dependsOn, { name: previous.name, status: 'Ready' }]
    : dependsOn;
}
