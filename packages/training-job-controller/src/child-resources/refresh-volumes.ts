import { type CachedObject, type PatchAction, targetOf } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import type { ChildResource } from '../framework.ts';
import { REFRESH_ANNOTATION } from '../pods/refresh-annotation.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { CachedChildResource } from './source.ts';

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
  return replicas
    .inState('pending', 'running')
    .flatMap(({ type, pod }) => (type === mountedBy && pod?.node ? [pod] : []))
    .map((pod) => refreshPod(pod, metadata.resourceVersion));
}

/** Makes the kubelet refresh the pod's volumes, if `value` is new. */
export function refreshPod(pod: CachedObject, value: string): PatchAction {
  const body = { metadata: { annotations: { [REFRESH_ANNOTATION]: value } } };
  return { verb: 'patch', resource: Pods, target: targetOf(pod), type: 'merge', body };
}
