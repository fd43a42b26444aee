import { ServerAnnotation, WRAPPER_ANNOTATION } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Container, ContainerStatus, Pod } from '@muster/kubernetes-api/core/v1';
import { EARLIER_CRASHES_ANNOTATION, WRAPPER_NAME } from '@muster/training-job-controller';

/**
 * Keeps the fields that decide a cause or its summary, and the pod's requests. Most of a pod is its managed fields,
 * environment and volumes, which only the advice reads.
 */
export function trimPod({ metadata, spec, status }: Stored<Pod>): Stored<Pod> {
  const { name, namespace, uid, resourceVersion, labels, ownerReferences } = metadata;
  const { creationTimestamp, deletionTimestamp } = metadata;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) =>
    READ_ANNOTATIONS.includes(key),
  );
  return {
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      labels,
      annotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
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

/** The first alone says to which shuffle service a server belongs. */
const READ_ANNOTATIONS = [ServerAnnotation.serviceName, WRAPPER_ANNOTATION, EARLIER_CRASHES_ANNOTATION];
const UNREAD_CONDITIONS = ['Initialized', 'ContainersReady'];

function trimContainer({ name, resources, restartPolicy, volumeMounts }: Container) {
  const mount = volumeMounts?.find((each) => each.name === WRAPPER_NAME);
  return { name, resources, restartPolicy, volumeMounts: mount && [mount] };
}

const trimStatus = ({ name, image, state, lastState, restartCount }: ContainerStatus) => ({
  name,
  image,
  state,
  lastState,
  restartCount,
});
