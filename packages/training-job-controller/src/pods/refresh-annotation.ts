/** On a pod. Its value has no meaning, except that a change makes the kubelet refresh the pod's volumes. */
export const REFRESH_ANNOTATION = 'muster/volumes-refreshed';
