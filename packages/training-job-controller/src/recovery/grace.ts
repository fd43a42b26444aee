import type { Group, Job } from '../job.ts';

/** Kubernetes' default for `terminationGracePeriodSeconds`. */
const DEFAULT_GRACE_SECONDS = 30;

/** `muster/restart-grace`, if it is set. It is never 0, which would delete a pod without waiting for its processes. */
export function annotatedGraceSeconds({ policy: { restartGraceMs } }: Job): number | undefined {
  return restartGraceMs && Math.ceil(restartGraceMs / 1000);
}

export function ownGraceSeconds({ template }: Group): number {
  return Math.max(0, template.spec?.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS);
}

/** How long a group's replicas get to stop in a whole-job restart. */
export function restartGraceSeconds(job: Job, group: Group): number {
  return annotatedGraceSeconds(job) ?? ownGraceSeconds(group);
}
