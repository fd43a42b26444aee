import { shuffleServiceOf, type ShuffleStatus } from '@muster/crd-schema';
import { type KubeClient, Pods } from '@muster/kube-client';
import { CommandError, type NodeCluster } from '@muster/local-cluster';
import type { Network, Uniffle } from '@muster/uniffle-stand-in';
import { say } from '../terminal.ts';
import { type StatusPrinter, SERVICE, ShuffleServices } from './status-printer.ts';

export const IMAGES = { before: 'uniffle:v1', after: 'uniffle:v2' } as const;

export interface UpgradeEnv {
  readonly node: NodeCluster;
  readonly network: Network;
  readonly client: KubeClient;
  readonly uniffle: Uniffle;
  readonly printer: StatusPrinter;
}

/** Where an application finds a shuffle server. */
interface ListedServer {
  readonly address: string;
  readonly coordinators: readonly string[];
}

export const serverName = (ordinal: number): string => `rss-shuffle-server-${SERVICE.name}-${ordinal}`;

export const isReady = ({ conditions = [] }: ShuffleStatus): boolean =>
  conditions.some(({ type, status }) => type === 'Ready' && status === 'True');

/** `undefined` until the coordinator lists this server. */
export async function findListed(
  { client, network }: UpgradeEnv,
  server: string,
): Promise<ListedServer | undefined> {
  const pods = await client.list(Pods, { namespace: SERVICE.namespace });
  const address = pods.find(({ metadata }) => metadata.name === server)?.status?.podIP;
  const addresses = pods.flatMap((pod) => (shuffleServiceOf(pod) ? [] : (pod.status?.podIP ?? [])));
  const listed = await network.request('GET', `http://${addresses[0]}:19996/api/server/nodes`).then(
    ({ body }) => body.includes(`"ip":"${address}"`),
    () => false,
  );
  return address && listed ? { address, coordinators: addresses.map((each) => `${each}:19997`) } : undefined;
}

export async function startUpgrade({ client }: UpgradeEnv): Promise<void> {
  say(`\nUpgrading the servers to ${IMAGES.after}`);
  const body = { spec: { shuffleServer: { image: IMAGES.after, sync: true } } };
  await client.patch(ShuffleServices, SERVICE, { type: 'merge', body });
}

/** A dry run gets the same answer from the webhook as a deletion does, and does not request a drain. */
export async function tryToDelete({ node }: UpgradeEnv, server: string): Promise<void> {
  const args = ['delete', 'pod', server, '--dry-run=server'];
  const answer = await node.kubectl(args).catch((error: unknown) => {
    if (error instanceof CommandError) return error.stderr;
    throw error;
  });
  say(`\n$ kubectl ${args.join(' ')}\n${answer.trim()}\n`);
}
