import { ServerAnnotation } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Container, ContainerStatus, Pod } from '@muster/kubernetes-api/core/v1';

/**
 * Keeps the fields that decide a cause or its summary, and the pod's requests. Most of a pod is its managed fields,
 * environment and volumes, which only the advice reads.
 */
export function trimPod({ metadata, spec, status }: Stored<Pod>): Stored<Pod> {
  const { name, namespace, uid, resourceVersion, labels, ownerReferences } = metadata;
  const { creationTimestamp, deletionTimestamp } = metadata;
  const service = metadata.annotations?.[ServerAnnotation.serviceName];
  return {
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      labels,
      // It alone says to which shuffle service a server belongs.
      annotations: service === undefined ? undefined : { [ServerAnnotation.serviceName]: service },
      ownerReferences,
      creationTimestamp,
      deletionTimestamp,
    },
    spec: spec && {
      nodeName: spec.nodeName,
      restartPolicy: spec.restartPolicy,
      activeDeadlineSeconds: spec.activeDeadlineSeconds,
      schedulingGates: spec.schedulingGates,
      containers: spec.containers.map(trimContainer),
      initContainers: spec.initContainers?.map(trimContainer),
    },
    status: status && {
      phase: status.phase,
      reason: status.reason,
      message: status.message,
      conditions: status.conditions?.filter(({ type }) => !UNREAD_CONDITIONS.includes(type)),
      containerStatuses: status.containerStatuses?.map(trimStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimStatus),
    },
  } as Stored<Pod>;
}

const UNREAD_CONDITIONS = ['Initialized', 'ContainersReady'];

const trimContainer = ({ name, resources, restartPolicy }: Container) => ({ name, resources, restartPolicy });

const trimStatus = ({ name, image, state, lastState, restartCount }: ContainerStatus) => ({
  name,
  image,
  state,
  lastState,
  restartCount,
});
