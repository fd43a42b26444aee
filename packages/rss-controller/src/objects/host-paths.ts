import { hostVolumeName, type RoleSpec } from '@muster/crd-schema';
import type { Container, Lifecycle, Volume, VolumeMount } from '@muster/kubernetes-api/core/v1';

export interface HostPath {
  readonly host: string;
  readonly mountPath: string;
  readonly holdsLogs: boolean;
}

/** In a fixed order, so that the same spec always gives the same template. */
export function hostPathsOf({ hostPathMounts = {}, logHostPath }: RoleSpec): HostPath[] {
  return Object.entries(hostPathMounts)
    .filter(([host]) => host !== '')
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([host, mountPath]) => ({ host, mountPath, holdsLogs: host === logHostPath }));
}

const withoutSlash = (path: string) => path.replace(/\/$/, '');

/** The directory under a mount in which a shuffle server keeps its data. */
export const dataDirectory = (mountPath: string): string => `${withoutSlash(mountPath)}/rssdata`;

export function hostVolume({ host, holdsLogs }: HostPath, workload: string): Volume {
  const path = holdsLogs ? `${withoutSlash(host)}/${workload}` : host;
  return { name: hostVolumeName(host), hostPath: { path, type: 'DirectoryOrCreate' } };
}

export function hostMount({ host, mountPath }: HostPath): VolumeMount {
  return { name: hostVolumeName(host), mountPath };
}

/** A preStop hook that deletes the data. Host paths outlast the pod, and nothing else would clear them. */
export function clearingData(paths: readonly HostPath[]): Lifecycle | undefined {
  if (paths.length === 0) return undefined;
  const script = paths.map(({ mountPath }) => `rm -rf ${shellPath(dataDirectory(mountPath))}/*`).join(';');
  return { preStop: { exec: { command: ['/bin/sh', '-c', script] } } };
}

/** The kubelet does not apply `fsGroup` to host paths, so these init containers change the paths' owner. */
export function initContainersOf(role: RoleSpec): Container[] {
  const { fsGroup, runAsUser = 0 } = role.securityContext ?? {};
  const paths = hostPathsOf(role);
  if (fsGroup === undefined || paths.length === 0) return [];

  const asRoot = (name: string, script: string, mounted: readonly HostPath[]): Container => ({
    name,
    image: role.initContainerImage || 'busybox:latest',
    imagePullPolicy: 'IfNotPresent',
    // The kubelet expands $(NAME) and $$ in a command before the shell sees any quotes.
    command: ['sh', '-c', script.replaceAll('$', () => '$$')],
    securityContext: { runAsUser: 0, privileged: true },
    resources: role.resources,
    volumeMounts: mounted.map(hostMount),
  });
  const chown = paths.map(({ mountPath }) => `chown -R ${runAsUser}:${fsGroup} ${shellPath(mountPath)}`);
  return [
    asRoot('init-data-dir', chown.join(';'), paths),
    ...paths
      .filter(({ holdsLogs }) => holdsLogs)
      .map((logs) => {
        const directory = shellPath(logs.mountPath);
        return asRoot('init-log-dir', `mkdir -p ${directory} && chmod -R 777 ${directory}`, [logs]);
      }),
  ];
}

/**
 * Quotes a path only if it has to. An ordinary path then gives the same command as Uniffle's operator wrote, so pods
 * that it created are not restarted.
 */
function shellPath(path: string): string {
  // Mounts are relative to the root, and a path must never be taken for an option.
  const absolute = path.startsWith('/') ? path : `/${path}`;
  return /^[\w/.,:@%+=-]+$/.test(absolute) ? absolute : `'${absolute.replaceAll("'", `'\\''`)}'`;
}
