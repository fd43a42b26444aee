import { childSource, trimMetadata } from '@muster/controller-runtime';
import { defineResource } from '@muster/kube-client';
import type { PersistentVolumeClaim } from '@muster/kubernetes-api/core/v1';
import { controllerOf, formatSelector, JobSetLabel } from '@muster/labels';
import type { CachedChildResource, ChildResource } from '@muster/training-job-controller/engine';
import type { Claim } from '../resolve/resolved-job.ts';
import { ownerFromLabels } from './pods.ts';
import { WATCH_LABELS } from './watch-labels.ts';

const LABEL_KEYS = [...Object.keys(WATCH_LABELS), JobSetLabel.jobName];

/** A retained claim has no owner, so only its label says which job is waiting to see it. */
export const claims: ChildResource['source'] = {
  ...childSource<CachedChildResource, PersistentVolumeClaim>({
    resource: defineResource('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims'),
    labelSelector: formatSelector(WATCH_LABELS),
    trim: ({ metadata }) => ({ metadata: trimMetadata(metadata, LABEL_KEYS), content: {} }),
    ownerFromLabels,
  }),
  watchLabels: WATCH_LABELS,
};

/** A claim is never changed once it exists. One that an earlier job of this name has retained is used again. */
export function claimOf({ name, labels, annotations, spec, isRetained }: Claim): ChildResource {
  return {
    source: claims,
    lifetime: 'job',
    holds: 'pods',
    name: () => name,
    wanted: (_, { current }) => ({
      labels,
      annotations,
      isOwnerless: isRetained,
      content: current ? {} : { spec },
    }),
    mayBorrow: (existing) => controllerOf(existing) === undefined,
  };
}
