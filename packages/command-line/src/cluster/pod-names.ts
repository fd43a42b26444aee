import { applyDefaults } from '@muster/crd-schema';
import { hasLauncherJob, launcherJobName, replicatedJobsOf } from '@muster/diagnosis';
import { replicaName } from '@muster/labels';
import type { ReplicaRef } from './replica-filter.ts';
import type { JobWorkload } from './workload.ts';

/** The API server cuts a generated name's prefix to this length, and then adds five characters. */
const MAX_NAME_PREFIX = 58;

/** The replica whose pod has, or had, this name. The index may be beyond the job's size, since a job can be scaled down. */
export function replicaNamed(job: JobWorkload, pod: string): ReplicaRef | undefined {
  const { kind, object } = job;
  if (job.trainJob) return trainJobReplicaNamed(job, pod);
  if (hasLauncherJob(kind) && isLauncherPodName(object.metadata.name, pod))
    return { type: 'launcher', index: 0 };
  const index = Number(/-(\d{1,9})$/.exec(pod)?.[1] ?? 0);
  const group = applyDefaults(kind, object).groups.find(
    // An MPI launcher's name has no index.
    ({ type }) => pod === replicaName(object.metadata.name, type, type === 'Launcher' ? undefined : index),
  );
  return group && { type: group.type.toLowerCase(), index };
}

/** The name ends with the index of a Job and that of the pod in it. */
function trainJobReplicaNamed({ kind, object }: JobWorkload, pod: string): ReplicaRef | undefined {
  const [, prefix, jobIndex, podIndex] = /^(.+)-(\d{1,9})-(\d{1,9})$/.exec(pod) ?? [];
  const step = replicatedJobsOf(kind, object).find(
    ({ name }) => replicaName(object.metadata.name, name) === prefix,
  );
  return step && { type: step.name, index: Number(jobIndex) * step.podsPerJob + Number(podIndex) };
}

function isLauncherPodName(job: string, pod: string): boolean {
  const prefix = `${launcherJobName(job)}-`.slice(0, MAX_NAME_PREFIX);
  return pod.startsWith(prefix) && /^[a-z\d]{5}$/.test(pod.slice(prefix.length));
}
