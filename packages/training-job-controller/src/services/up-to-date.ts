// Most reconciles follow a change to a pod, and find the job's Services as they were. Building every wanted Service
// in order to compare it would take a quarter of a large job's CPU time. So the checks that need only the Service are
// made once, when it is cached, and each reconcile makes the few that depend on the job.

import type { Stored } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import {
  isControlledBy,
  isTerminating,
  LabelKey,
  replicaIndexOf,
  replicaName,
  replicaTypeOf,
  sameLabels,
} from '@muster/labels';
import {
  isHeadless,
  type KnownService,
  publishesAsWanted,
  type ReplicaServices,
  samePorts,
  trimService,
} from '@muster/service-control';
import { REPLICA_LABELS } from '../pods/cached-pod.ts';

export interface CachedReplicaService extends KnownService {
  /**
   * Its replica index, if the Service is well formed: it is headless, is not being deleted, and has the name and the
   * selector that its own labels call for.
   */
  readonly wellFormedIndex: number | undefined;
}

export function trimReplicaService(stored: Stored<Service>): CachedReplicaService {
  const service = trimService(stored, REPLICA_LABELS);
  const { name, labels } = service.metadata;
  const index = replicaIndexOf(service);
  const isWellFormed =
    isHeadless(service) &&
    !isTerminating(service) &&
    sameLabels(service.spec?.selector, labels) &&
    name === replicaName(labels?.[LabelKey.jobName] ?? '', replicaTypeOf(service) ?? '', index);
  return {
    metadata: service.metadata,
    spec: service.spec,
    wellFormedIndex: isWellFormed ? index : undefined,
  };
}

/** True only if `planReplicaServices` would find nothing to do. False means that the full comparison is needed. */
export function areServicesUpToDate({
  owner,
  selector,
  groups,
  candidates,
}: Omit<ReplicaServices, 'candidates'> & { readonly candidates: readonly CachedReplicaService[] }): boolean {
  // Names are unique, and a well-formed Service is named after its replica. So if there are as many Services as
  // replicas and each passes the checks below, every replica has exactly one.
  if (candidates.length !== groups.reduce((sum, { replicas }) => sum + replicas, 0)) return false;
  const groupsByLabel = new Map(groups.map((group) => [group.type.toLowerCase(), group]));
  return candidates.every((service) => {
    const { labels } = service.metadata;
    const group = groupsByLabel.get(replicaTypeOf(service) ?? '');
    return (
      group !== undefined &&
      !group.unindexed &&
      (service.wellFormedIndex ?? Infinity) < group.replicas &&
      labels?.[LabelKey.jobName] === owner.name &&
      labels[LabelKey.operatorName] === selector[LabelKey.operatorName] &&
      isControlledBy(service, owner) &&
      publishesAsWanted(service, group.publishNotReadyAddresses) &&
      samePorts(service.spec?.ports ?? [], group.ports)
    );
  });
}
