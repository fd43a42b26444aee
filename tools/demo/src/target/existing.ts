import { crdsYaml, type TrainingKind } from '@muster/crd-schema';
import { connect, defineResource, hasStatus, type KubeClient, Leases, Pods } from '@muster/kube-client';
import {
  type Command,
  findProgram,
  installCrds,
  type Kubectl,
  run,
  SetupError,
  startOperator,
} from '@muster/local-cluster';
import type { Manifest } from '../manifest/manifest.ts';
import { say, shellQuote } from '../terminal.ts';
import type { Run, TargetCluster } from './target.ts';

const OPERATOR_LABEL = 'control-plane=kubeflow-training-operator';
const OPERATOR_LEASE = '1ca428e5.training-operator.kubeflow.org';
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
  for (const kind of kinds) await ensureCrd(client, kubectl, kind, signal);

  // Applying over an old job would report that job's outcome as this run's.
  for (const { kind, job } of manifest.jobs) {
    const name = job.metadata?.name;
    if (!name || !(await client.get(kind, { namespace, name }, { signal }))) continue;
    const command = `kubectl --context ${shellQuote(context)} -n ${namespace} delete ${kind.singular} ${name}`;
    throw new SetupError(`${kind.kind} ${name} already exists. Rename yours, or run: ${command}`);
  }

  const target = { level: 'existing', client, kubectl, kubectlCommand, namespace } as const;
  const running = await findOperator(client, signal);
  if (running) {
    say(`An operator already runs there (${running}), so none is started`);
    return { ...target, operator: undefined };
  }
  say(`Starting the operator on this machine, for namespace ${namespace} only`);
  const args = [
    `--context=${context}`,
    `--namespace=${namespace}`,
    ...kinds.map(({ kind }) => `--enable-scheme=${kind}`),
  ];
  const operator = await startOperator({ kubeconfig: undefined }, { args, signal });
  defer(() => operator.stop());
  return { ...target, operator };
}

function namespaceOf({ jobs }: Manifest, fallback: string): string {
  const [namespace = fallback, other] = new Set(jobs.map(({ job }) => job.metadata?.namespace || fallback));
  if (other)
    throw new SetupError(
      `With --context all jobs must share a namespace, but these use ${namespace} and ${other}`,
    );
  return namespace;
}

async function ensureCrd(client: KubeClient, kubectl: Kubectl, kind: TrainingKind, signal: AbortSignal) {
  if (await client.serves(kind, { signal })) return;
  const name = `${kind.plural}.kubeflow.org`;
  if (await client.get(Crds, { name }, { signal })) {
    throw new SetupError(
      `The cluster's CRD ${name} does not serve ${kind.apiVersion}. It was left as it is.`,
    );
  }
  say(`Installing the CRD ${name}, which the cluster lacks`);
  await installCrds({ kubectl }, crdsYaml([kind]));
}

/** Looks for a running operator in all namespaces or, if that is forbidden, in `kubeflow`. */
async function findOperator(client: KubeClient, signal: AbortSignal): Promise<string | undefined> {
  let wasForbidden = false;
  const search = async <T>(list: (namespace?: string) => Promise<T[]>): Promise<T[]> => {
    for (const namespace of [undefined, 'kubeflow']) {
      try {
        return await list(namespace);
      } catch (error) {
        if (!hasStatus(error, 403)) throw error;
        wasForbidden = true;
      }
    }
    return [];
  };
  const [pod] = await search((namespace) =>
    client.list(Pods, {
      namespace,
      labelSelector: OPERATOR_LABEL,
      fieldSelector: 'status.phase=Running',
      signal,
    }),
  );
  if (pod) return `pod ${pod.metadata.namespace}/${pod.metadata.name}`;

  const leases = await search((namespace) =>
    client.list(Leases, { namespace, fieldSelector: `metadata.name=${OPERATOR_LEASE}`, signal }),
  );
  // A minute allows for the two clocks to differ.
  const held = leases.find(
    ({ spec }) => spec?.holderIdentity && Date.now() - Date.parse(spec.renewTime ?? '') < 60_000,
  );
  if (held) return `it holds a Lease in ${held.metadata.namespace}`;
  if (wasForbidden)
    say(
      'You may not list pods and Leases in every namespace, so an operator that runs there may have been missed',
    );
  return undefined;
}
