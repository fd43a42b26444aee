import {
  applyShuffleDefaults,
  MAX_COORDINATORS,
  SERVER_NAME_PREFIX,
  type ShuffleService,
} from '@muster/crd-schema';
import type { KubeClient, Stored } from '@muster/kube-client';
import type { ShuffleEvidence } from '../evidence.ts';
import { Witness } from './witness.ts';

const LEASE = 'rss-controller-uniffle.apache.org';

/** Reads what could explain a shuffle service. A refusal is noted in `unseen`, and never thrown. */
export async function gatherService(
  client: KubeClient,
  service: Stored<ShuffleService>,
): Promise<ShuffleEvidence> {
  const { name, namespace } = service.metadata;
  const witness = new Witness(client, namespace);
  const length = Math.min(applyShuffleDefaults(service.spec).coordinator.count, MAX_COORDINATORS);
  const apps = [
    SERVER_NAME_PREFIX + name,
    ...Array.from({ length }, (_, index) => `rss-coordinator-${name}-${index}`),
  ];
  const [all, leases] = await Promise.all([
    witness.pods(`app in (${apps.join(',')})`),
    witness.leases(LEASE),
  ]);
  // A Deployment leaves its evicted pods lying about after it has replaced them.
  const pods = all?.filter(({ status }) => status?.phase !== 'Failed');
  return { service, pods, leases, ...(await witness.aroundPods(pods)), unseen: witness.unseen };
}
