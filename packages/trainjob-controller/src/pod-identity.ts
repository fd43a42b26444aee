import { REPLICA_INDEX_LABEL } from '@muster/labels';
import { type JobPolicy, oldestLiveAttempt } from '@muster/training-job-controller/engine';
import { jobIndexOf, replicatedJobNamed } from './groups.ts';
import { withJobSetIdentity } from './resolve/identity.ts';
import { resolvedOf } from './resolved-of.ts';

/** Gives each pod the labels, hostname and index that it would have under a JobSet. */
export const podIdentity: JobPolicy = {
  mutatePod({ job, record }, pod, { type, index }) {
    const resolved = resolvedOf(job);
    const replicatedJob = replicatedJobNamed(resolved, type);
    if (!replicatedJob) return pod;
    // The pod's replica is read from this label if it has one, so a template must not set it.
    const { [REPLICA_INDEX_LABEL]: fromTemplate, ...labels } = pod.metadata.labels ?? {};
    if (replicatedJob.jobs > 1) labels[REPLICA_INDEX_LABEL] = String(index);
    return withJobSetIdentity(
      { ...pod, metadata: { ...pod.metadata, labels } },
      {
        job,
        resolved,
        replicatedJob,
        jobIndex: jobIndexOf(replicatedJob, index),
        podIndex: index % replicatedJob.podsPerJob,
        // As under JobSet, it is the same in all pods, and does not change when a single pod is replaced.
        restartAttempt: oldestLiveAttempt(record) - 1,
      },
    );
  },
};
