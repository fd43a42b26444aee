import { Services } from '@muster/kube-client';
import type { ServiceSpec } from '@muster/kubernetes-api/core/v1';
import { controllerOf, formatSelector, JobSetLabel, TRAINJOB_PODS } from '@muster/labels';
import { type ChildResource, childResourceSource } from '@muster/training-job-controller/engine';
import type { ResolvedJob } from '../resolve/resolved-job.ts';
import { resolvedOf } from '../resolved-of.ts';
import { WATCH_LABELS } from './watch-labels.ts';

/** The keys that a pod gets besides those of its template. */
const ADDED_LABELS = /^(jobset\.sigs\.k8s\.io|batch\.kubernetes\.io|muster)\/|^job-name$/;

/** The headless Service that gives each pod its DNS name. */
export const service: ChildResource = {
  source: childResourceSource(
    Services,
    ({ spec: { clusterIP, selector, publishNotReadyAddresses = false } = {} }) => ({
      content: { spec: { clusterIP, selector, publishNotReadyAddresses } },
    }),
    WATCH_LABELS,
  ),
  lifetime: 'job',
  holds: 'pods',
  name: (job) => resolvedOf(job).service?.name,
  wanted: (job) => ({
    content: {
      spec: {
        clusterIP: 'None',
        selector: { [JobSetLabel.jobName]: job.name },
        // A pod that restarts in place is not ready for a moment, and has to keep its name.
        publishNotReadyAddresses:
          !!resolvedOf(job).service?.publishNotReadyAddresses || job.policy.restartStrategy === 'in-place',
      },
    },
  }),
};

/**
 * Several jobs can share a `network.subdomain` only through a Service of the user's own, which selects them all. One that
 * selects other pods would leave the job's without names, so the job waits until it is gone.
 */
export function serviceOf(jobName: string, { replicatedJobs }: ResolvedJob): ChildResource {
  const mayBeOnPods = ([key, value]: [string, string]): boolean =>
    (key === JobSetLabel.jobName ? value === jobName : ADDED_LABELS.test(key)) ||
    replicatedJobs.some(({ template }) => template.metadata?.labels?.[key] === value);
  return {
    ...service,
    adviceIfTaken: (job) =>
      service.name(job) === job.name
        ? undefined
        : `jobs can share their runtime's network.subdomain only if you replace it with a headless Service of your own that selects ${formatSelector(TRAINJOB_PODS)}`,
    mayBorrow(existing) {
      const { clusterIP, selector = {} } = existing.content.spec as ServiceSpec;
      return (
        controllerOf(existing) === undefined &&
        clusterIP === 'None' &&
        Object.entries(selector).every(mayBeOnPods)
      );
    },
  };
}
