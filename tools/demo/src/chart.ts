import { once } from 'node:events';
import { installChartAndWait } from '@muster/chart';
import { APPS, provideAppImages } from '@muster/image';
import {
  findTool,
  type NodeCluster,
  nodeSupport,
  SetupError,
  standInFor,
  startNode,
} from '@muster/local-cluster';
import { standIn } from '@muster/uniffle-stand-in';
import { buildApps } from './build.ts';
import { ExitCode } from './exit-code.ts';
import { IMAGES as UNIFFLE_IMAGES } from './shuffle/upgrade-steps.ts';
import { linkPrograms } from './target/link-programs.ts';
import { describeImage, howToReach } from './target/local.ts';
import type { Run } from './target/target.ts';
import { say } from './terminal.ts';

export interface ChartDemoOptions {
  /** Images to provide besides those of the PyTorch and shuffle examples. */
  readonly image?: readonly string[];
}

const THINGS_TO_TRY = `
Then, in this checkout:
  kubectl apply -f docs/examples/pytorch-ddp.yaml
  kubectl muster logs ddp --follow
  kubectl apply -f docs/examples/shuffle.yaml
  kubectl muster get
  helm upgrade muster tools/chart --namespace muster-system --reuse-values --set logLevel=debug`;

/** Installs this checkout's chart on a local node, and resolves to the exit code once the user ends the run. */
export async function tryChart({ image = [] }: ChartDemoOptions, { signal, defer }: Run): Promise<number> {
  const unknown = image.find((name) => !standInFor(name));
  if (unknown !== undefined)
    throw new SetupError(
      `--image: there is no stand-in for ${unknown}; docs/local-cluster.md lists the images`,
    );
  const support = nodeSupport();
  if (!support.supported) {
    throw new SetupError(
      `The chart's pods cannot run here: ${support.reason}. To run them, ${support.remedy}, or follow docs/tutorial.md on another cluster.`,
    );
  }

  const images = [...new Set(['pytorch/pytorch', ...image])];
  for (const name of images) say(describeImage(name));
  await buildApps([...APPS, 'kubectl-muster'], signal);
  const helm = await findTool('helm', { onProgress: say, signal });
  const node = await startNode({ images, onProgress: say, signal });
  defer(() => node.stop());

  // Building and installing take no signal. They end when the node stops, so an interrupt need not wait for them.
  const interrupted = signal.aborted ? Promise.resolve() : once(signal, 'abort');
  await Promise.race([install(node, signal), interrupted]);
  signal.throwIfAborted();

  say(`\n${(await node.kubectl(['get', 'deployments', '--namespace=muster-system'])).trimEnd()}`);
  say(`\n${howToReach(await linkPrograms(node, { helm }), node.kubeconfig)}\n${THINGS_TO_TRY}`);
  await interrupted;
  return ExitCode.succeeded;
}

async function install(node: NodeCluster, signal: AbortSignal): Promise<void> {
  const uniffle = standIn();
  say(`Building the images. For ${UNIFFLE_IMAGES.before} the node runs ${uniffle.description}`);
  const image = await provideAppImages(node);
  await uniffle.provideImages(node, Object.values(UNIFFLE_IMAGES));
  signal.throwIfAborted();
  say('Installing the chart in the namespace muster-system, and waiting for its pods');
  await installChartAndWait(node, { values: { image } });
}
