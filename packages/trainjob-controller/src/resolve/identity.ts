import { createHash } from 'node:crypto';
import type { Container, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { JobSetLabel, type Labels } from '@muster/labels';
import { indexedJobName, podHostname } from './addresses.ts';
import type { ReplicatedJob, ResolvedJob } from './resolved-job.ts';

/** Which pod of which job. */
export interface PodIdentity {
  readonly job: { readonly name: string; readonly namespace: string; readonly uid: string };
  readonly resolved: ResolvedJob;
  readonly replicatedJob: ReplicatedJob;
  readonly jobIndex: number;
  readonly podIndex: number;
  /** From 0. */
  readonly restartAttempt: number;
}

const INDEX_VARIABLE = {
  name: 'JOB_COMPLETION_INDEX',
  valueFrom: { fieldRef: { fieldPath: `metadata.labels['${JobSetLabel.completionIndex}']` } },
};

/**
 * Adds what JobSet and the Job controller would add to a pod, since clients and training code read it. The TrainJob's
 * uid stands in for those of the JobSet and the Job, which do not exist.
 */
export function withJobSetIdentity<P extends PodTemplateSpec>(pod: P, identity: PodIdentity): P {
  const { job, resolved, replicatedJob, jobIndex, podIndex } = identity;
  const { metadata, spec } = pod;
  const jobName = indexedJobName(job.name, replicatedJob.name, jobIndex);
  const shared = { ...jobSetLabels(identity, jobName), [JobSetLabel.completionIndex]: String(podIndex) };
  return {
    ...pod,
    metadata: {
      ...metadata,
      labels: {
        ...metadata?.labels,
        ...shared,
        'job-name': jobName,
        'controller-uid': job.uid,
        'batch.kubernetes.io/job-name': jobName,
        'batch.kubernetes.io/controller-uid': job.uid,
      },
      annotations: { ...metadata?.annotations, ...shared },
    },
    spec: {
      ...spec,
      hostname: podHostname(job.name, replicatedJob.name, jobIndex, podIndex),
      ...(resolved.service && { subdomain: resolved.service.name }),
      containers: spec?.containers.map(withIndexVariable),
      ...(spec?.initContainers && { initContainers: spec.initContainers.map(withIndexVariable) }),
    },
  };
}

/** JobSet sets each of these as a label and as an annotation. */
function jobSetLabels(identity: PodIdentity, jobName: string): Labels {
  const { job, resolved, replicatedJob, jobIndex, restartAttempt } = identity;
  const { name, groupName, jobs } = replicatedJob;
  const all = countJobs(resolved.replicatedJobs, name);
  const inGroup = countJobs(
    resolved.replicatedJobs.filter((each) => each.groupName === groupName),
    name,
  );
  return {
    [JobSetLabel.jobName]: job.name,
    [JobSetLabel.replicatedJob]: name,
    'jobset.sigs.k8s.io/jobset-uid': job.uid,
    'jobset.sigs.k8s.io/replicatedjob-replicas': String(jobs),
    'jobset.sigs.k8s.io/job-index': String(jobIndex),
    'jobset.sigs.k8s.io/job-key': createHash('sha1').update(`${job.namespace}/${jobName}`).digest('hex'),
    'jobset.sigs.k8s.io/global-replicas': String(all.total),
    'jobset.sigs.k8s.io/job-global-index': String(all.earlier + jobIndex),
    'jobset.sigs.k8s.io/group-name': groupName,
    'jobset.sigs.k8s.io/group-replicas': String(inGroup.total),
    'jobset.sigs.k8s.io/job-group-index': String(inGroup.earlier + jobIndex),
    'jobset.sigs.k8s.io/restart-attempt': String(restartAttempt),
    ...(resolved.coordinator && { 'jobset.sigs.k8s.io/coordinator': resolved.coordinator }),
  };
}

/** How many Jobs these replicated jobs have, and how many of them come before those of the named one. */
function countJobs(among: readonly ReplicatedJob[], name: string): { total: number; earlier: number } {
  let [total, earlier] = [0, 0];
  for (const each of among) {
    if (each.name === name) earlier = total;
    total += each.jobs;
  }
  return { total, earlier };
}

function withIndexVariable(container: Container): Container {
  const { env = [] } = container;
  return env.some(({ name }) => name === INDEX_VARIABLE.name)
    ? container
    : { ...container, env: [...env, INDEX_VARIABLE] };
}
