import { dirname } from 'node:path';
import { allKinds, crdsYaml, trainerKinds } from '@muster/crd-schema';
import { connect } from '@muster/kube-client';
import {
  appCommand,
  type Cluster,
  describeStandIn,
  installCrds,
  nodeSupport,
  type Operator,
  standInFor,
  startControlPlane,
  startNode,
  startOperator,
} from '@muster/local-cluster';
import type { Manifest } from '../manifest/manifest.ts';
import { say, shellQuote } from '../terminal.ts';
import { linkPrograms } from './link-programs.ts';
import type { Run, TargetCluster } from './target.ts';
import { offerSdk, prepareForTrainJobs, requireRuntimes, SDK_IMAGE } from './trainjobs.ts';

/** Why this run gets only a control plane and how to get more, or `undefined` if it gets the full node. */
export function whyNoContainers(controlPlaneOnly: boolean): string | undefined {
  const elsewhere = 'or use a cluster of yours: npm start -- --context NAME';
  if (controlPlaneOnly) return `No container runs, because of --control-plane. Leave that out, ${elsewhere}`;
  const support = nodeSupport();
  if (support.supported) return undefined;
  return `No container runs here: ${support.reason}. To train for real, ${support.remedy}, ${elsewhere}`;
}

/** The training operator always runs, so that a cluster that is kept takes the other examples too. */
export const operatorsFor = ({ trainJobs }: Manifest) =>
  ['training-operator', ...(trainJobs.length > 0 ? (['trainjob-operator'] as const) : [])] as const;

/** With `keep`, the user will go on to use the cluster. */
export async function startLocal(
  manifest: Manifest,
  level: 'node' | 'control-plane',
  { signal, defer }: Run,
  { keep = false } = {},
): Promise<TargetCluster> {
  const options = { onProgress: say, signal };
  requireRuntimes(manifest);
  const hasTrainJobs = manifest.trainJobs.length > 0;
  const howToUseSdk = keep && hasTrainJobs && level === 'node' ? await offerSdk(options) : undefined;
  const images = [...manifest.images, ...(howToUseSdk ? [SDK_IMAGE] : [])];
  if (level === 'node') for (const image of manifest.images) say(describeImage(image));
  const cluster =
    level === 'node'
      ? await startNode({ ...options, images })
      : await startControlPlane({ ...options, saveCpu: true });
  defer(() => cluster.stop());

  say('Installing the CRDs and starting the operator');
  await installCrds(cluster, crdsFor(manifest));
  await createNamespaces(cluster, manifest);
  if (hasTrainJobs) await prepareForTrainJobs(cluster, manifest);
  const operators: Operator[] = [];
  for (const app of operatorsFor(manifest)) {
    const operator = await startOperator(cluster, { app, signal });
    defer(() => operator.kill());
    operators.push(operator);
  }
  const client = connect({ kubeconfig: cluster.kubeconfig });
  defer(() => client.close());
  return {
    level,
    client,
    operators,
    howToUseSdk,
    namespace: 'default',
    kubectl: cluster.kubectl,
    kubectlCommand: [await linkPrograms(cluster), `--kubeconfig=${cluster.kubeconfig}`],
  };
}

/** The CRD of every kind, in the version that the manifest uses if it uses that kind. */
function crdsFor({ jobs, trainJobs }: Manifest): string {
  const kinds = allKinds.map((usual) => jobs.find(({ kind }) => kind.kind === usual.kind)?.kind ?? usual);
  return crdsYaml(trainJobs.length > 0 ? [...kinds, ...trainerKinds] : kinds);
}

/** What to type in another terminal. kubectl's folder is put first on the PATH. */
export function howToReach(kubectl: string, kubeconfig: string): string {
  return [
    'The cluster stays up until you press Ctrl-C. In another terminal:',
    `  export KUBECONFIG=${shellQuote(kubeconfig)} PATH=${shellQuote(dirname(kubectl))}:"$PATH"`,
    '  kubectl get pods,services --all-namespaces',
    // It runs until it is interrupted, so it is not among the lines that can be pasted together.
    'For a web page of every job, run there: kubectl muster ui --all-namespaces',
  ].join('\n');
}

export function howToUse(target: TargetCluster): string {
  const {
    level,
    namespace,
    howToUseSdk,
    kubectlCommand: [kubectl, ...flags],
  } = target;
  if (level !== 'existing') {
    const kubeconfig = flags[0]?.replace('--kubeconfig=', '') ?? '';
    return [howToReach(kubectl, kubeconfig), howToUseSdk].filter(Boolean).join('\n');
  }
  const ui = [...appCommand('kubectl-muster'), 'ui', '-n', namespace, ...flags].map(shellQuote).join(' ');
  return `This keeps running until you press Ctrl-C. For a web page of the job, run in another terminal:\n  ${ui}`;
}

export function describeImage(image: string): string {
  const standIn = standInFor(image);
  return standIn
    ? `The local node pulls nothing. For ${image} it runs a stand-in: ${describeStandIn(standIn)}`
    : `The local node pulls nothing, and has no stand-in for ${image}, so its pods will not start`;
}

/** A manifest written for a real cluster may count on a namespace such as `kubeflow`. */
async function createNamespaces(cluster: Cluster, { objects }: Manifest): Promise<void> {
  const declared = objects.filter(({ kind }) => kind === 'Namespace').map(({ metadata }) => metadata?.name);
  for (const name of new Set(objects.flatMap(({ metadata }) => metadata?.namespace || []))) {
    if (name === 'default' || declared.includes(name)) continue;
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    await cluster.kubectl(['apply', '--filename=-'], { input });
  }
}
