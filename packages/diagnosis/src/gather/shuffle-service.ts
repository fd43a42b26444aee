import {
  applyShuffleDefaults,
  MAX_COORDINATORS,
  SERVER_NAME_PREFIX,
  type ShuffleService,
} from '@muster/crd-schema';
import type { KubeClient, Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { ShuffleEvidence } from '../evidence.ts';
import { BestEffortReader } from './best-effort-reader.ts';
import { SHUFFLE_LEASE } from './resources.ts';

/**
 * Reads the objects that could explain a RemoteShuffleService's state. A read that fails is listed in `unseen`, and
 * is never thrown.
 */
export async function gatherShuffleService(
  client: KubeClient,
  service: Stored<ShuffleService>,
): Promise<ShuffleEvidence> {
  const { name, namespace, uid } = service.metadata;
  const reader = new BestEffortReader(client, namespace);
  const apps = [SERVER_NAME_PREFIX + name, ...coordinatorApps(service)];
  const [all, leases, warnings] = await Promise.all([
    reader.pods(`app in (${apps.join(',')})`),
    reader.leases(SHUFFLE_LEASE),
    reader.warnings(`uid=${uid}`),
  ]);
  const pods = all?.filter(isPresent);
  const { events, nodes } = await reader.podWarningsAndNodes(pods);
  return { service, pods, leases, nodes, events: [...warnings, ...events], unseen: reader.unreadable };
}

/** The values of the label `app` on the pods of its coordinators. */
export function coordinatorApps({ metadata, spec }: Stored<ShuffleService>): string[] {
  const length = Math.min(applyShuffleDefaults(spec).coordinator.count, MAX_COORDINATORS);
  return Array.from({ length }, (_, index) => `rss-coordinator-${metadata.name}-${index}`);
}

/** A Deployment keeps its evicted pods after it has replaced them, so a Failed pod is no present problem. */
export const isPresent = ({ status }: Pod): boolean => status?.phase !== 'Failed';
