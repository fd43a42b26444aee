import {
  crdsYaml,
  type ResourceDefinition,
  trainerKinds,
  trainingKindVersions,
  TrainJob,
} from '@muster/crd-schema';
import { connect, defineResource, type KubeClient } from '@muster/kube-client';
import {
  type Command,
  findProgram,
  installCrds,
  type Kubectl,
  type Operator,
  run,
  SetupError,
  startOperator,
} from '@muster/local-cluster';
import type { Manifest } from '../manifest/manifest.ts';
import { say, shellQuote } from '../terminal.ts';
import { findOperators } from './running-operators.ts';
import type { Run, TargetCluster } from './target.ts';

const Crds = defineResource(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
  'Cluster',
);

/** The one place that reads the user's kubeconfig. It adds to the cluster only what the manifest needs. */
export async function useExisting(
  manifest: Manifest,
  context: string,
  { signal, defer }: Run,
): Promise<TargetCluster> {
  const client = connect({ context, env: process.env });
  defer(() => client.close());
  const namespace = namespaceOf(manifest, client.namespace ?? 'default');
  say(`Using context ${context} (${client.server}), namespace ${namespace}`);

  const kubectlCommand: Command = [
    await findProgram('kubectl', { onProgress: say, signal }),
    `--context=${context}`,
  ];
  const kubectl: Kubectl = (args, options) => run([...kubectlCommand, ...args], { ...options, signal });
  const kinds = [...new Set(manifest.jobs.map(({ kind }) => kind))];
  const needed = kinds.flatMap((kind) => (kind === TrainJob ? trainerKinds : [kind]));
  for (const kind of needed) await ensureCrd(client, kubectl, kind, signal);

  // Applying over an old job would report that job's outcome as this run's.
  for (const { kind, job } of manifest.jobs) {
    const name = job.metadata?.name;
    if (!name || !(await client.get(kind, { namespace, name }, { signal }))) continue;
    const command = `kubectl --context ${shellQuote(context)} -n ${namespace} delete ${kind.singular} ${name}`;
    throw new SetupError(`${kind.kind} ${name} already exists. Rename yours, or run: ${command}`);
  }

  const target = { level: 'existing', client, kubectl, kubectlCommand, namespace } as const;
  const { operators, wasForbidden } = await findOperators(client, namespace, signal);
  const toRun = kinds.filter((kind) => {
    const running = operators.find(({ runs }) => runs(kind));
    if (running)
      say(`An operator already runs there (${running.evidence}), so each ${kind.kind} is left to it`);
    return !running;
  });
  if (toRun.length === 0) return { ...target, operators: [] };
  if (wasForbidden)
    say(
      'You may not list pods and Leases in every namespace, so an operator that runs there may have been missed',
    );

  say(`Starting the operator on this machine, for namespace ${namespace} only`);
  const started: Operator[] = [];
  const start = async (app: 'training-operator' | 'trainjob-operator', ...more: string[]) => {
    const args = [`--context=${context}`, `--namespace=${namespace}`, ...more];
    const operator = await startOperator({ kubeconfig: undefined }, { app, args, signal });
    defer(() => operator.stop());
    started.push(operator);
  };
  const schemes = toRun.filter((kind) => kind !== TrainJob).map(({ kind }) => `--enable-scheme=${kind}`);
  if (schemes.length > 0) await start('training-operator', ...schemes);
  if (toRun.includes(TrainJob)) await start('trainjob-operator');
  return { ...target, operators: started };
}

function namespaceOf({ jobs }: Manifest, fallback: string): string {
  const [namespace = fallback, other] = new Set(jobs.map(({ job }) => job.metadata?.namespace || fallback));
  if (other)
    throw new SetupError(
      `With --context all jobs must share a namespace, but these use ${namespace} and ${other}`,
    );
  return namespace;
}

async function ensureCrd(
  client: KubeClient,
  kubectl: Kubectl,
  kind: ResourceDefinition,
  signal: AbortSignal,
) {
  if (await client.serves(kind, { signal })) return;
  const name = `${kind.plural}.${kind.apiVersion.split('/')[0]}`;
  if (await client.get(Crds, { name }, { signal })) {
    const refusal = `The cluster's CRD ${name} does not serve ${kind.apiVersion}. It was left as it is.`;
    const other = trainingKindVersions.find((each) => each.kind === kind.kind && each !== kind);
    const isOtherVersion = other !== undefined && (await client.serves(other, { signal }));
    throw new SetupError(isOtherVersion ? `${refusal} ${howToSwitch(other, kind)}` : refusal);
  }
  say(`Installing the CRD ${name}, which the cluster lacks`);
  await installCrds({ kubectl }, crdsYaml([kind]));
}

function howToSwitch(served: ResourceDefinition, wanted: ResourceDefinition): string {
  const version = wanted.apiVersion.split('/')[1];
  return (
    `It serves ${served.apiVersion}, and a cluster has only one version of ${wanted.kind}. ` +
    `Rewrite the job for that version, leave out --context, or switch the cluster to ${version} ` +
    `(the chart's trainingOperator.mpiJobVersion=${version}, or kubectl muster crds ${wanted.singular}.${version}). ` +
    `Switching deletes every ${wanted.kind}: see docs/mpi.md#switching-versions`
  );
}
