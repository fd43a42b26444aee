import { shuffleServiceOf, type ShuffleStatus } from '@muster/crd-schema';
import { type KubeClient, Pods } from '@muster/kube-client';
import { CommandError, type NodeCluster } from '@muster/local-cluster';
import { type Application, networkOf, type Uniffle } from '@muster/uniffle-stand-in';
import type { Run } from '../target/target.ts';
import { say } from '../terminal.ts';
import { type StatusPrinter, SERVICE, ShuffleServices } from './status-printer.ts';

export const IMAGES = { before: 'uniffle:v1', after: 'uniffle:v2' } as const;

/** The last to be upgraded, so that an idle server's drain shows first. */
const BUSY = `rss-shuffle-server-${SERVICE.name}-0`;
/**
 * How long the application keeps its data. It is longer than the example's quiet period, after which an idle server
 * would be deleted.
 */
const HOLD_MS = 10_000;

export interface UpgradeEnv {
  readonly node: NodeCluster;
  readonly client: KubeClient;
  readonly uniffle: Uniffle;
  readonly printer: StatusPrinter;
}

const isReady = ({ conditions }: ShuffleStatus) =>
  conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** Upgrades the servers while an application has data on one, and resolves to whether it kept that data. */
export async function upgradeUnderLoad(env: UpgradeEnv, { defer }: Run): Promise<boolean> {
  const { client, printer } = env;
  await printer.until('the shuffle service to be ready', isReady);
  const application = await printer.until('the servers to register', () => startApplication(env));
  defer(() => application.abandon());
  printer.print(`An application has put shuffle data on ${BUSY}`);

  say(`\nUpgrading the servers to ${IMAGES.after}`);
  const body = { spec: { shuffleServer: { image: IMAGES.after, sync: true } } };
  await client.patch(ShuffleServices, SERVICE, { type: 'merge', body });
  await printer.until(
    `the drain of ${BUSY}`,
    (status) =>
      isReady(status) || status.drains?.some(({ pod, step }) => pod === BUSY && step === 'Emptying'),
  );
  await tryToDelete(env);
  const end = Date.now() + HOLD_MS;
  await printer.until('the application to end', () => Date.now() > end);

  const { lost } = await application.finish();
  if (lost.length > 0) return false;
  printer.print('The application has read all of its data back, and ends');
  await printer.until('the upgrade to finish', isReady);
  return true;
}

/** `undefined` while no coordinator offers the server. */
async function startApplication({ node, client, uniffle }: UpgradeEnv): Promise<Application | undefined> {
  const pods = await client.list(Pods, { namespace: SERVICE.namespace });
  const on = pods.find(({ metadata }) => metadata.name === BUSY)?.status?.podIP;
  const addresses = pods.flatMap((pod) => (shuffleServiceOf(pod) ? [] : (pod.status?.podIP ?? [])));
  const network = networkOf(node);
  // A real application takes seconds to start, so we ask first whether it would get the server.
  const listed = await network.request('GET', `http://${addresses[0]}:19996/api/server/nodes`).then(
    ({ body }) => body.includes(`"ip":"${on}"`),
    () => false,
  );
  const coordinators = addresses.map((address) => `${address}:19997`);
  return listed ? uniffle.startApplication({ id: 'demo', network, coordinators, on }) : undefined;
}

/**
 * Tries to delete the busy shuffle server. A dry run gets the same answer from the webhook, and does not request a
 * drain.
 */
async function tryToDelete({ node }: UpgradeEnv): Promise<void> {
  const args = ['delete', 'pod', BUSY, '--dry-run=server'];
  const answer = await node.kubectl(args).catch((error: unknown) => {
    if (error instanceof CommandError) return error.stderr;
    throw error;
  });
  say(`\n$ kubectl ${args.join(' ')}\n${answer.trim()}\n`);
}
