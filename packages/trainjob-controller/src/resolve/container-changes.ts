import type { Container, EnvFromSource, EnvVar, Volume } from '@muster/kubernetes-api/core/v1';
import type { ReplicatedJob } from './resolved-job.ts';

/** What to set on a container. A variable, a volume or a mount replaces the one of its name or path, or else goes last. */
export interface ContainerChange {
  readonly replace?: Pick<Container, 'image' | 'command' | 'args' | 'resources'>;
  readonly env?: readonly EnvVar[] | undefined;
  readonly envFrom?: EnvFromSource | undefined;
  readonly port?: number;
  readonly volumes?: readonly { readonly volume: Volume; readonly mountPath: string }[];
}

/** Names a container or an init container. */
export interface ContainerRef {
  readonly replicatedJob: string;
  readonly container: string;
}

export type TargetedChange = ContainerRef & ContainerChange;

/** Applies the changes in order. One for a container that does not exist has no effect. */
export function withChanges(job: ReplicatedJob, changes: readonly TargetedChange[]): ReplicatedJob {
  return changes.filter(({ replicatedJob }) => replicatedJob === job.name).reduce(withChange, job);
}

function withChange(job: ReplicatedJob, change: TargetedChange): ReplicatedJob {
  const { spec } = job.template;
  const isTarget = ({ name }: Container): boolean => name === change.container;
  if (!spec || !(spec.containers.some(isTarget) || spec.initContainers?.some(isTarget))) return job;
  const apply = (container: Container): Container =>
    isTarget(container) ? changed(container, change) : container;
  const volumes = change.volumes?.map(({ volume }) => volume);
  return {
    ...job,
    template: {
      ...job.template,
      spec: {
        ...spec,
        containers: spec.containers.map(apply),
        ...(spec.initContainers && { initContainers: spec.initContainers.map(apply) }),
        ...(volumes && { volumes: setBy('name', spec.volumes, volumes) }),
      },
    },
  };
}

function changed(container: Container, { replace, env, envFrom, port, volumes }: ContainerChange): Container {
  const mounts = volumes?.map(({ volume, mountPath }) => ({ name: volume.name, mountPath }));
  const { ports = [] } = container;
  const needsPort = port !== undefined && !ports.some(({ containerPort }) => containerPort === port);
  return {
    ...container,
    ...replace,
    ...(env?.length && { env: setBy('name', container.env, env) }),
    ...(envFrom && { envFrom: [...(container.envFrom ?? []), envFrom] }),
    ...(needsPort && { ports: [...ports, { containerPort: port }] }),
    ...(mounts && { volumeMounts: setBy('mountPath', container.volumeMounts, mounts) }),
  };
}

/** Each new item takes the place of the one with its key, or else goes last. */
function setBy<T>(key: keyof T, items: readonly T[] | undefined, added: readonly T[]): T[] {
  return [...new Map([...(items ?? []), ...added].map((item) => [item[key], item])).values()];
}

export function containerOf(job: ReplicatedJob | undefined, name: string): Container | undefined {
  return job?.template.spec?.containers.find((container) => container.name === name);
}
