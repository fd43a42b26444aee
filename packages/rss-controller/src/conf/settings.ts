import { type RoleSpec, SERVER_CONTAINER, ServerAnnotation } from '@muster/crd-schema';
import type { PodTemplateSpec, Volume } from '@muster/kubernetes-api/core/v1';
import { dataDirectory, hostPathsOf } from '../objects/host-paths.ts';
import { quorumOf } from '../objects/names.ts';
import type { ShuffleOwner } from '../objects/shuffle-owner.ts';

export type Settings = Readonly<Record<string, string>>;

export const EXCLUDE_FILE_KEY = 'rss.coordinator.exclude.nodes.file.path';

/**
 * Uniffle opens the exclude file through Hadoop, which looks for a path without a scheme on `fs.defaultFS`. That is HDFS
 * in many images. Hadoop takes the rest of the text literally, so nothing is percent-encoded.
 */
export function excludeFileUrl({ spec: { coordinator } }: ShuffleOwner): string {
  const path = coordinator.excludeNodesFilePath;
  return path.startsWith('/') ? `file://${path}` : path;
}

export function coordinatorSettings(shuffle: ShuffleOwner): Settings {
  const { coordinator } = shuffle.spec;
  return {
    'rss.rpc.server.port': String(coordinator.rpcPort),
    'rss.jetty.http.port': String(coordinator.httpPort),
    [EXCLUDE_FILE_KEY]: excludeFileUrl(shuffle),
  };
}

/**
 * A shuffle server reads this file whenever it restarts, even with an old template. So if `synced` is given, ports and
 * paths that the spec has gained since that template are kept out of the file.
 */
export function serverSettings(shuffle: ShuffleOwner, synced?: PodTemplateSpec): Settings {
  const role = shuffle.spec.shuffleServer;
  const annotations = synced?.metadata?.annotations ?? {};
  const paths = dataMountsOf(role);
  const mounts = synced?.spec?.containers.find(({ name }) => name === SERVER_CONTAINER)?.volumeMounts;
  const areMounted = !mounts || paths.every((path) => mounts.some(({ mountPath }) => mountPath === path));
  return {
    'rss.rpc.server.port': annotations[ServerAnnotation.rpcPort] ?? String(role.rpcPort),
    'rss.jetty.http.port': annotations[ServerAnnotation.metricsPort] ?? String(role.httpPort),
    'rss.coordinator.quorum': quorumOf(shuffle),
    ...(paths.length > 0 &&
      areMounted && { 'rss.storage.basePath': paths.map(dataDirectory).sort().join(',') }),
  };
}

function dataMountsOf(role: RoleSpec): string[] {
  const unfit = new Set(role.volumes?.filter(isReadOnly).map(({ name }) => name));
  return [
    ...hostPathsOf(role).filter(({ holdsLogs }) => !holdsLogs),
    ...(role.volumeMounts ?? []).filter(({ name, readOnly }) => !readOnly && !unfit.has(name)),
  ].map(({ mountPath }) => mountPath);
}

function isReadOnly(volume: Volume): boolean {
  const { configMap, secret, projected, downwardAPI, persistentVolumeClaim, nfs, csi } = volume;
  const holdsFiles = Boolean(configMap ?? secret ?? projected ?? downwardAPI) || 'image' in volume;
  return holdsFiles || [persistentVolumeClaim, nfs, csi].some((source) => source?.readOnly);
}
