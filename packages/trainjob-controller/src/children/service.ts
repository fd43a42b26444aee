import { Services } from '@muster/kube-client';
import { controllerOf, JobSetLabel } from '@muster/labels';
import { type ChildResource, childResourceSource } from '@muster/training-job-controller/engine';
import { resolvedOf } from '../resolved-of.ts';
import { WATCH_LABELS } from './watch-labels.ts';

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
  // Several jobs can share a `network.subdomain` only through a Service of the user's own, which selects them all.
  mayBorrow: (existing) =>
    controllerOf(existing) === undefined &&
    (existing.content.spec as { clusterIP?: string }).clusterIP === 'None',
};
