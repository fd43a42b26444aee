import { type PatchAction, targetOf } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import type { ChildResource } from '../framework.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { CachedChildResource } from './source.ts';

/** On a pod. Its value has no meaning, except that it changes. */
export const REFRESH_ANNOTATION = 'muster/volumes-refreshed';

/**
 * To follow an update of `child`. A kubelet refreshes a pod's volumes about once a minute, and also whenever the pod
 * changes. So the pods that mount the child get an annotation, which is the version of the child that is replaced.
 */
export function refreshVolumes(
  { mountedBy }: ChildResource,
  { metadata }: CachedChildResource,
  replicas: ReplicaStates,
): PatchAction[] {
  if (mountedBy === undefined) return [];
  const body = { metadata: { annotations: { [REFRESH_ANNOTATION]: metadata.resourceVersion } } };
  return replicas
    .inState('pending', 'running')
    .flatMap(({ type, pod }) => (type === mountedBy && pod?.node ? [pod] : []))
    .map((pod) => ({ verb: 'patch', resource: Pods, target: targetOf(pod), type: 'merge', body }));
}
