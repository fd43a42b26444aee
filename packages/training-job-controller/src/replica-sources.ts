import { childSource, type OwnerName, type Source, type Tracked } from '@muster/controller-runtime';
import { Pods, Services } from '@muster/kube-client';
import { formatOneOf, LabelKey } from '@muster/labels';
import { type KnownService, trimService } from '@muster/service-control';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Framework } from './framework.ts';
import { controllerName } from './job.ts';
import { type CachedPod, REPLICA_LABELS, trimPod } from './pods/pod-source.ts';

export interface ReplicaSources {
  readonly pods: Source<CachedPod>;
  readonly services: Source<KnownService>;
}

/** One watch on pods and one on Services for all the given kinds, which sees nothing else in the cluster. */
export function replicaSources(frameworks: readonly Framework[]): ReplicaSources {
  const kinds = new Map(frameworks.map((framework) => [controllerName(framework), framework.kind.kind]));
  const labelSelector = formatOneOf(LabelKey.operatorName, [...kinds.keys()]);
  const claimant = ({ metadata: { labels } }: Tracked): OwnerName | undefined => {
    const kind = kinds.get(labels?.[LabelKey.operatorName] ?? '');
    const name = labels?.[LabelKey.jobName];
    return kind && name ? { kind, name } : undefined;
  };
  return {
    pods: childSource<CachedPod, Pod>({ resource: Pods, labelSelector, trim: trimPod, claimant }),
    services: childSource({
      resource: Services,
      labelSelector,
      trim: (service) => trimService(service, REPLICA_LABELS),
      claimant,
    }),
  };
}
