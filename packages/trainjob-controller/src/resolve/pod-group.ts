import type { RuntimeSpec } from '@muster/crd-schema';
import type { PodGroupSettings, ReplicatedJob } from './resolved-job.ts';

const QUEUE_ANNOTATION = 'scheduling.volcano.sh/queue-name';

/** The runtime's template must have the job's patches, since one may name the queue. */
export function podGroupOf(
  { podGroupPolicy, template }: RuntimeSpec,
  replicatedJobs: readonly ReplicatedJob[],
): PodGroupSettings | undefined {
  const { coscheduling, volcano } = podGroupPolicy ?? {};
  if (coscheduling)
    return { scheduler: 'coscheduling', scheduleTimeoutSeconds: coscheduling.scheduleTimeoutSeconds ?? 60 };
  return (
    volcano && {
      scheduler: 'volcano',
      queue: template?.metadata?.annotations?.[QUEUE_ANNOTATION],
      priorityClassName: replicatedJobs.map((job) => job.template.spec?.priorityClassName).findLast(Boolean),
      networkTopology: volcano.networkTopology,
    }
  );
}
