import { type CachedObject, childSource, trimMetadata } from '@muster/controller-runtime';
import {
  CONFIGURATION_VOLUME,
  mayHoldData,
  RemoteShuffleService,
  SERVER_CONTAINER,
  SERVER_LABEL,
  ServerAnnotation,
  shuffleServiceOf,
} from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { formatSelector } from '@muster/labels';
import { serverSetName } from './objects/names.ts';
import type { ShuffleOwner } from './objects/shuffle-owner.ts';
import { podProblemOf } from './pod-problem.ts';
import type { Address } from './uniffle/http.ts';

/** A shuffle server's pod, as the cache keeps it. */
export interface ServerPod extends CachedObject {
  /** The name of its RemoteShuffleService. */
  readonly service: string | undefined;
  readonly ordinal: number;
  readonly revision: string;
  /** In milliseconds since the epoch, on the API server's clock. */
  readonly createdAt: number;
  /** The name of the ConfigMap that it mounts, which may differ from the one in the present spec. */
  readonly configMap: string | undefined;
  readonly ip: string;
  /** The ports that the pod was created with, which may differ from those in the present spec. */
  readonly rpcPort: number | undefined;
  readonly httpPort: number | undefined;
  readonly mayHoldData: boolean;
  /** When its container last started, in milliseconds since the epoch. */
  readonly startedAt: number | undefined;
  readonly isReady: boolean;
  readonly problem: string | undefined;
  /** These three say whether the pod has `muster/drain`, `muster/evicting` and `muster/force-delete`. */
  readonly isRequested: boolean;
  readonly isEvicting: boolean;
  readonly isForced: boolean;
}

export const ordinalOf = (pod: string): number => Number(pod.slice(pod.lastIndexOf('-') + 1));

export function isServerOf(
  owner: { readonly name: string },
  { service, metadata, ordinal }: ServerPod,
): boolean {
  return service === owner.name && metadata.name === `${serverSetName(owner)}-${ordinal}`;
}

export function trimServer(pod: Stored<Pod>): ServerPod {
  const { metadata, status } = pod;
  const annotations = metadata.annotations ?? {};
  const startedAt = status?.containerStatuses?.find(({ name }) => name === SERVER_CONTAINER)?.state?.running
    ?.startedAt;
  return {
    metadata: trimMetadata(metadata),
    service: shuffleServiceOf(pod),
    ordinal: ordinalOf(metadata.name),
    revision: metadata.labels?.['controller-revision-hash'] ?? '',
    createdAt: Date.parse(metadata.creationTimestamp ?? '') || 0,
    configMap: mountedConfigMap(pod),
    ip: status?.podIP ?? '',
    rpcPort: Number(annotations[ServerAnnotation.rpcPort]) || undefined,
    httpPort: Number(annotations[ServerAnnotation.metricsPort]) || undefined,
    mayHoldData: mayHoldData(pod),
    startedAt: startedAt ? Date.parse(startedAt) : undefined,
    isReady: status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
    problem: podProblemOf(pod),
    isRequested: annotations[ServerAnnotation.drain] === 'true',
    isEvicting: annotations[ServerAnnotation.evicting] === 'true',
    isForced: annotations[ServerAnnotation.forceDelete] === 'true',
  };
}

function mountedConfigMap({ spec }: Pod): string | undefined {
  return spec?.volumes?.find(({ name }) => name === CONFIGURATION_VOLUME)?.configMap?.name;
}

/** The StatefulSet owns these pods, so their RemoteShuffleService is found through an annotation. */
export const serverPods = childSource<ServerPod, Pod>({
  resource: Pods,
  labelSelector: formatSelector({ [SERVER_LABEL]: 'true' }),
  trim: trimServer,
  ownerFromLabels: ({ service }) =>
    service
      ? { apiVersion: RemoteShuffleService.apiVersion, kind: RemoteShuffleService.kind, name: service }
      : undefined,
});

/** Where a shuffle server answers HTTP requests. */
export function addressOf({ ip, httpPort }: ServerPod, { spec }: ShuffleOwner): Address {
  return { ip, port: httpPort ?? spec.shuffleServer.httpPort };
}

/** A pod's entry in `status.targetKeys` and `status.deletedKeys`, in the format of Uniffle's operator. */
export function keyOf({ revision, metadata, ip, rpcPort }: ServerPod): string {
  return `${revision}/${metadata.name}/${ip}:${rpcPort ?? ''}`;
}
