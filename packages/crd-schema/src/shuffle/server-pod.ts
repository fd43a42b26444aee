import type { Pod } from '@muster/kubernetes-api/core/v1';

// What the controller and the webhook must agree on about a shuffle server's pod.

export const SERVER_NAME_PREFIX = 'rss-shuffle-server-';
export const SERVER_CONTAINER = 'rss-shuffle-server';
/** Its value is `true`. */
export const SERVER_LABEL = 'uniffle.apache.org/shuffle-server';

export const ServerAnnotation = {
  serviceName: 'uniffle.apache.org/rss-name',
  serviceUid: 'uniffle.apache.org/rss-uid',
  metricsPort: 'uniffle.apache.org/metrics-server-port',
  rpcPort: 'uniffle.apache.org/shuffle-server-port',
  /** `true` asks for the server to be drained and then replaced. */
  drain: 'muster/drain',
  /** `true` says that the request came from an eviction, whose caller will retry and should find the pod still there. */
  evicting: 'muster/evicting',
  /** `true` lets the shuffle server be deleted although it may hold data. */
  forceDelete: 'muster/force-delete',
} as const;

/** The name of the RemoteShuffleService that this pod serves, if it is a shuffle server. */
export function shuffleServiceOf({ metadata }: Pick<Pod, 'metadata'>): string | undefined {
  if (metadata?.labels?.[SERVER_LABEL] !== 'true') return undefined;
  return metadata.annotations?.[ServerAnnotation.serviceName] || undefined;
}

/** A shuffle server's data lasts only as long as its process, so only a running one may hold any. */
export function mayHoldData(pod: Pick<Pod, 'status'>): boolean {
  return mayBeRunning(pod, SERVER_CONTAINER);
}

/** True unless the status shows that the container is not running. */
export function mayBeRunning({ status }: Pick<Pod, 'status'>, container: string): boolean {
  const phase = status?.phase ?? 'Pending';
  if (phase === 'Succeeded' || phase === 'Failed') return false;
  const state = status?.containerStatuses?.find(({ name }) => name === container)?.state;
  if (state?.waiting || state?.terminated) return false;
  // A pod stays Pending until all its containers have started, so this one may be running in a Pending pod.
  return state?.running !== undefined || phase !== 'Pending';
}
