import { dirname } from 'node:path';
import { allKinds, crdsYaml } from '@muster/crd-schema';
import { connect } from '@muster/kube-client';
import {
  appCommand,
  type Cluster,
  describeStandIn,
  installCrds,
  nodeSupport,
  standInFor,
  startControlPlane,
  startNode,
  startOperator,
} from '@muster/local-cluster';
import type { Manifest } from '../manifest/manifest.ts';
import { say, shellQuote } from '../terminal.ts';
import { linkPrograms } from './link-programs.ts';
import type { Run, TargetCluster } from './target.ts';

/** Why this run gets only a control plane and how to get more, or `undefined` if it gets the full node. */
export function whyNoContainers(controlPlaneOnly: boolean): string | undefined {
  const elsewhere = 'or use a cluster of yours: npm start -- --context NAME';
  if (controlPlaneOnly) return `No container runs, because of --control-plane. Leave that out, ${elsewhere}`;
  const support = nodeSupport();
  if (support.supported) return undefined;
  return `No container runs here: ${support.reason}. To train for real, ${support.remedy}, ${elsewhere}`;
}

export async function startLocal(
  manifest: Manifest,
  level: 'node' | 'control-plane',
  { signal, defer }: Run,
): Promise<TargetCluster> {
  const options = { onProgress: say, signal };
  if (level === 'node') for (const image of manifest.images) say(describeImage(image));
  const cluster =
    level === 'node'
      ? await startNode({ ...options, images: manifest.images })
      : await startControlPlane({ ...options, saveCpu: true });
  defer(() => cluster.stop());

  say('Installing the CRDs and starting the operator');
  await installCrds(cluster, crdsFor(manifest));
  await createNamespaces(cluster, manifest);
  const operator = await startOperator(cluster, { signal });
  defer(() => operator.kill());
  const client = connect({ kubeconfig: cluster.kubeconfig });
  defer(() => client.close());
  return {
    level,
    client,
    operator,
    namespace: 'default',
    kubectl: cluster.kubectl,
    kubectlCommand: [await linkPrograms(cluster), `--kubeconfig=${cluster.kubeconfig}`],
  };
}

/** The CRD of every kind, in the version that the manifest uses if it uses that kind. */
function crdsFor({ jobs }: Manifest): string {
  return crdsYaml(allKinds.map((usual) => jobs.find(({ kind }) => kind.kind === usual.kind)?.kind ?? usual));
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

export function howToUse({ level, namespace, kubectlCommand: [kubectl, ...flags] }: TargetCluster): string {
  if (level !== 'existing') return howToReach(kubectl, flags[0]?.replace('--kubeconfig=', '') ?? '');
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
