import type { Container, PodSpec, VolumeMount } from '@muster/kubernetes-api/core/v1';

export function withFirstContainer(spec: PodSpec, change: (container: Container) => Container): PodSpec {
  return {
    ...spec,
    containers: spec.containers.map((container, position) =>
      position === 0 ? change(container) : container,
    ),
  };
}

export function withMounts(container: Container, ...mounts: readonly VolumeMount[]): Container {
  return { ...container, volumeMounts: [...(container.volumeMounts ?? []), ...mounts] };
}
