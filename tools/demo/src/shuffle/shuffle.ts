import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import {
  type Cluster,
  nodeSupport,
  startControlPlane,
  startNode,
  type StartOptions,
} from '@muster/local-cluster';
import {
  findDistribution,
  findSparkClient,
  findStartScript,
  networkOf,
  provideSparkImage,
  real,
  SPARK_VERSION,
  standIn,
} from '@muster/uniffle-stand-in';
import { buildApps } from '../build.ts';
import { ExitCode } from '../exit-code.ts';
import { linkPrograms } from '../target/link-programs.ts';
import { howToReach } from '../target/local.ts';
import type { Run } from '../target/target.ts';
import { say } from '../terminal.ts';
import { install } from './install.ts';
import { StatusPrinter, WaitFailed } from './status-printer.ts';
import { upgradeUnderLoad } from './upgrade.ts';
import { IMAGES } from './upgrade-steps.ts';
import { upgradeUnderSpark } from './upgrade-under-spark.ts';

const EXAMPLE = 'docs/examples/shuffle.yaml';

export interface ShuffleOptions {
  readonly keep?: boolean;
  readonly controlPlane?: boolean;
}

interface Ending {
  readonly cluster: Cluster;
  readonly exitCode: number;
  readonly summary: string;
}

/** Shows a rolling upgrade that waits for a busy server, and resolves to the exit code. */
export async function shuffle(
  { keep = false, controlPlane = false }: ShuffleOptions,
  run: Run,
): Promise<number> {
  const noContainers = whyNoContainers(controlPlane);
  const { cluster, exitCode, summary } = await (noContainers ? makeObjects(noContainers, run) : upgrade(run));
  say(`\n${summary}`);
  if (keep) {
    say(`\n${howToReach(await linkPrograms(cluster), cluster.kubeconfig)}`);
    if (!run.signal.aborted) await once(run.signal, 'abort');
  }
  return exitCode;
}

function whyNoContainers(controlPlaneOnly: boolean): string | undefined {
  if (controlPlaneOnly)
    return 'No container runs, because of --control-plane. Leave that out to see the upgrade.';
  const support = nodeSupport();
  return support.supported
    ? undefined
    : `No container runs here: ${support.reason}. To see the upgrade, ${support.remedy}.`;
}

async function upgrade(run: Run): Promise<Ending> {
  const distribution = findDistribution();
  const sparkClient = findSparkClient();
  // Making the images needs the script too, but by then a cluster would have been started for nothing.
  if (distribution) findStartScript(distribution);
  const uniffle = distribution ? real(distribution) : standIn();
  const source = distribution ? ', from UNIFFLE_HOME' : '. Set UNIFFLE_HOME to run the real one';
  const spark = sparkClient ? `, and Spark ${SPARK_VERSION}` : '';
  say(`This uses ${uniffle.description}${source}${spark}.`);

  const node = await prepare(startNode, run);
  await uniffle.provideImages(node, Object.values(IMAGES));
  if (distribution && sparkClient)
    await provideSparkImage(node, {
      client: sparkClient,
      javaHome: distribution.javaHome,
      onProgress: say,
      signal: run.signal,
    });
  const installation = await install(node, run);
  await applyExample(node);
  const printer = new StatusPrinter(installation);
  const env = { node, network: networkOf(node), uniffle, client: installation.client, printer };
  const failed = (summary: string) => ({ cluster: node, exitCode: ExitCode.failed, summary });
  try {
    const keptData = await (sparkClient ? upgradeUnderSpark : upgradeUnderLoad)(env, run);
    if (!keptData) return failed('The application lost its shuffle data.');
  } catch (error) {
    if (error instanceof WaitFailed) return failed(error.message);
    throw error;
  }
  const columns = 'POD:.metadata.name,IMAGE:.spec.containers[0].image,PHASE:.status.phase';
  say(`\n${(await node.kubectl(['get', 'pods', `--output=custom-columns=${columns}`])).trimEnd()}`);
  const summary = `Every server was upgraded, and no shuffle data was lost. This was ${uniffle.description}${spark}.`;
  return { cluster: node, exitCode: ExitCode.succeeded, summary };
}

async function makeObjects(noContainers: string, run: Run): Promise<Ending> {
  say(noContainers);
  const cluster = await prepare(startControlPlane, run);
  const installation = await install(cluster, run);
  await applyExample(cluster);
  await new StatusPrinter(installation).until('its objects', ({ phase }) => phase === 'Running');
  say(`\n${(await cluster.kubectl(['get', 'rss,statefulsets,deployments,services'])).trimEnd()}`);
  const summary = `The shuffle service has its objects, but did not run.\n${noContainers}`;
  return { cluster, exitCode: ExitCode.notRun, summary };
}

async function prepare<T extends Cluster>(
  start: (options: StartOptions) => Promise<T>,
  run: Run,
): Promise<T> {
  await buildApps(['rss-operator', 'webhook-server', 'kubectl-muster'], run.signal);
  const cluster = await start({ onProgress: say, signal: run.signal });
  run.defer(() => cluster.stop());
  return cluster;
}

async function applyExample({ kubectl }: Cluster): Promise<void> {
  say(`\nApplying ${EXAMPLE}`);
  await kubectl(['apply', `--filename=${fileURLToPath(new URL(`../../../../${EXAMPLE}`, import.meta.url))}`]);
}
