import { type CachedObject, childSource, type OwnerName } from '@muster/controller-runtime';
import { TrainJob } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { formatSelector, JobSetLabel, TRAINJOB_PODS } from '@muster/labels';
import { type CachedPod, TRAINJOB_POD_LABELS, trimPod } from '@muster/training-job-controller/engine';

export function ownerFromLabels({ metadata: { labels } }: CachedObject): OwnerName | undefined {
  const name = labels?.[JobSetLabel.jobName];
  return name ? { apiVersion: TrainJob.apiVersion, kind: TrainJob.kind, name } : undefined;
}

export const pods = childSource<CachedPod, Pod>({
  resource: Pods,
  labelSelector: formatSelector(TRAINJOB_PODS),
  ownerFromLabels,
  trim(pod, previous, now) {
    const cached = trimPod(pod, previous, now, TRAINJOB_POD_LABELS);
    if (cached.phase !== 'Failed' && !pod.metadata.deletionTimestamp) return cached;
    // A `podFailurePolicy` may match any condition.
    const conditions = pod.status?.conditions?.map(({ type, status }) => [type, status]) ?? [];
    return { ...cached, conditions: Object.fromEntries(conditions) };
  },
});
