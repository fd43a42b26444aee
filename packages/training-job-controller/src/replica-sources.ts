import { type CachedObject, childSource, type OwnerName, type Source } from '@muster/controller-runtime';
import type { TrainingKind } from '@muster/crd-schema';
import { Pods, Services } from '@muster/kube-client';
import type { Pod, Service } from '@muster/kubernetes-api/core/v1';
import { formatOneOf, LabelKey } from '@muster/labels';
import { operatorName } from './controller-name.ts';
import type { CachedPod } from './pods/cached-pod.ts';
import { trimPod } from './pods/trim-pod.ts';
import { type CachedReplicaService, trimReplicaService } from './services/up-to-date.ts';

export interface ReplicaSources {
  readonly pods: Source<CachedPod>;
  readonly services: Source<CachedReplicaService>;
}

/** One watch on pods and one on Services for all the given kinds. Both select only these kinds' children. */
export function replicaSources(kinds: readonly TrainingKind[]): ReplicaSources {
  const byOperator = new Map(kinds.map((kind) => [operatorName(kind), kind]));
  const labelSelector = formatOneOf(LabelKey.operatorName, [...byOperator.keys()]);
  const ownerFromLabels = ({ metadata: { labels } }: CachedObject): OwnerName | undefined => {
    const owner = byOperator.get(labels?.[LabelKey.operatorName] ?? '');
    const name = labels?.[LabelKey.jobName];
    return owner && name ? { apiVersion: owner.apiVersion, kind: owner.kind, name } : undefined;
  };
  return {
    pods: childSource<CachedPod, Pod>({ resource: Pods, labelSelector, trim: trimPod, ownerFromLabels }),
    services: childSource<CachedReplicaService, Service>({
      resource: Services,
      labelSelector,
      trim: trimReplicaService,
      ownerFromLabels,
    }),
  };
}
