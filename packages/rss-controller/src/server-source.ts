import { childSource, type Tracked, trimMetadata } from '@muster/controller-runtime';
import {
  mayHoldData,
  RemoteShuffleService,
  SERVER_CONTAINER,
  SERVER_LABEL,
  ServerAnnotation,
  shuffleServiceOf,
} from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import { formatSelector } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { serverSetName } from './objects/names.ts';
import { troubleOf } from './pod-trouble.ts';

/** A shuffle server's pod, as the cache keeps it. */
export interface Server extends Tracked {
  readonly service: string | undefined;
  readonly ordinal: number;
  readonly revision: string;
  readonly ip: string;
  /** As the pod was made, which may differ from today's spec. */
  readonly rpcPort: number | undefined;
  readonly httpPort: number | undefined;
  readonly mayHoldData: boolean;
  /** When its present process started, in milliseconds since the epoch. */
  readonly startedAt: number | undefined;
  readonly isReady: boolean;
  readonly trouble: string | undefined;
  readonly isRequested: boolean;
  readonly isEvicting: boolean;
  readonly isForced: boolean;
}

export const ordinalOf = (pod: string): number => Number(pod.slice(pod.lastIndexOf('-') + 1));

export function isServerOf(
  owner: { readonly name: string },
  { service, metadata, ordinal }: Server,
): boolean {
  return service === owner.name && metadata.name === `${serverSetName(owner)}-${ordinal}`;
}

export function trimServer(pod: Stored<Pod>): Server {
  const { metadata, status } = pod;
  const annotations = metadata.annotations ?? {};
  const startedAt = status?.containerStatuses?.find(({ name }) => name === SERVER_CONTAINER)?.state?.running
    ?.startedAt;
  return {
    metadata: trimMetadata(metadata),
    service: shuffleServiceOf(pod),
    ordinal: ordinalOf(metadata.name),
    revision: metadata.labels?.['controller-revision-hash'] ?? '',
    ip: status?.podIP ?? '',
    rpcPort: Number(annotations[ServerAnnotation.rpcPort]) || undefined,
    httpPort: Number(annotations[ServerAnnotation.metricsPort]) || undefined,
    mayHoldData: mayHoldData(pod),
    startedAt: startedAt ? Date.parse(startedAt) : undefined,
    isReady: status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
    trouble: troubleOf(pod),
    isRequested: annotations[ServerAnnotation.drain] === 'true',
    isEvicting: annotations[ServerAnnotation.evicting] === 'true',
    isForced: annotations[ServerAnnotation.forceDelete] === 'true',
  };
}

/** A StatefulSet controls them, so it is their annotation that leads to the service. */
export const serverPods = childSource<Server, Pod>({
  resource: Pods,
  labelSelector: formatSelector({ [SERVER_LABEL]: 'true' }),
  trim: trimServer,
  claimant: ({ service }) => (service ? { kind: RemoteShuffleService.kind, name: service } : undefined),
});

/** The Go operator's name for a pod in `targetKeys` and `deletedKeys`. */
export function keyOf({ revision, metadata, ip, rpcPort }: Server): string {
  return `${revision}/${metadata.name}/${ip}:${rpcPort ?? ''}`;
}
