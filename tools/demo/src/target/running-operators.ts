import { parseArgs } from 'node:util';
import { MPIJobV2beta1, type ResourceDefinition, TrainJob } from '@muster/crd-schema';
import { hasStatus, type KubeClient, Leases, Pods } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';

export interface RunningOperator {
  /** How it was recognised, for the user. */
  readonly evidence: string;
  readonly runs: (kind: ResourceDefinition) => boolean;
}

/** How to recognise an operator, and what it runs unless its flags say otherwise. */
interface Program {
  readonly label: string;
  readonly lease?: string;
  readonly runs: (kind: ResourceDefinition) => boolean;
}

const PROGRAMS: readonly Program[] = [
  {
    label: 'control-plane=kubeflow-training-operator',
    lease: '1ca428e5.training-operator.kubeflow.org',
    runs: (kind) => kind !== MPIJobV2beta1 && kind !== TrainJob,
  },
  { label: 'app=mpi-operator', lease: 'mpi-operator', runs: (kind) => kind === MPIJobV2beta1 },
  // The Leases of Muster's chart are named after the release, so only its pods show it.
  {
    label: 'app.kubernetes.io/name=muster,app.kubernetes.io/component=training-operator',
    runs: (kind) => kind !== TrainJob,
  },
  {
    label: 'app.kubernetes.io/name=muster,app.kubernetes.io/component=trainjob-operator',
    runs: (kind) => kind === TrainJob,
  },
  {
    label: 'app.kubernetes.io/name=trainer,app.kubernetes.io/component=manager',
    lease: 'trainer.kubeflow.org',
    runs: (kind) => kind === TrainJob,
  },
];

/** The operators for jobs in `jobNamespace`. It looks in all namespaces or, if that is forbidden, in the usual ones. */
export async function findOperators(
  client: Pick<KubeClient, 'list'>,
  jobNamespace: string,
  signal: AbortSignal,
): Promise<{ operators: RunningOperator[]; wasForbidden: boolean }> {
  let wasForbidden = false;
  const ifForbidden = (error: unknown): undefined => {
    if (!hasStatus(error, 403)) throw error;
    wasForbidden = true;
  };
  async function search<T>(list: (namespace?: string) => Promise<T[]>): Promise<T[]> {
    const all = await list().catch(ifForbidden);
    if (all) return all;
    const lists = await Promise.all(
      ['kubeflow', 'kubeflow-system', 'mpi-operator', 'muster-system'].map((each) =>
        list(each).catch(ifForbidden),
      ),
    );
    return lists.flatMap((each) => each ?? []);
  }

  async function find(program: Program): Promise<RunningOperator[]> {
    const { label, lease, runs } = program;
    const pods = await search((namespace) =>
      client.list(Pods, { namespace, labelSelector: label, fieldSelector: 'status.phase=Running', signal }),
    );
    if (pods.length > 0 || !lease)
      return pods.map((pod) => ({
        evidence: `pod ${pod.metadata.namespace}/${pod.metadata.name}`,
        runs: (kind) => podRuns(pod, program, kind, jobNamespace),
      }));

    const leases = await search((namespace) =>
      client.list(Leases, { namespace, fieldSelector: `metadata.name=${lease}`, signal }),
    );
    // A minute allows for the two clocks to differ.
    return leases
      .filter(({ spec }) => spec?.holderIdentity && Date.now() - Date.parse(spec.renewTime ?? '') < 60_000)
      .map(({ metadata }) => ({ evidence: `it holds a Lease in ${metadata.namespace}`, runs }));
  }

  const operators = (await Promise.all(PROGRAMS.map(find))).flat();
  return { operators, wasForbidden };
}

function podRuns(pod: Pod, program: Program, kind: ResourceDefinition, jobNamespace: string): boolean {
  const [kinds, versions, namespaces] = ['enable-scheme', 'mpi-job-version', 'namespace'].map((name) =>
    valuesOf(pod, name),
  );
  const allows = (values: readonly string[] = [], wanted: string) =>
    values.length === 0 || values.includes(wanted);
  if (!allows(kinds, kind.singular) || !allows(namespaces, jobNamespace)) return false;
  // Only Muster has this flag, so it decides even in a Deployment that was made for training-operator.
  const version = versions?.at(-1);
  return version && kind.kind === MPIJobV2beta1.kind
    ? kind.apiVersion.endsWith(`/${version}`)
    : program.runs(kind);
}

/** A flag's values, in lower case. If one is not a plain name, such as `$(NAME)`, they are unknown and there are none. */
function valuesOf({ spec }: Pod, name: string): string[] {
  const args = (spec?.containers ?? [])
    .flatMap(({ command = [], args = [] }) => [...command, ...args])
    // Go's flags may have a single dash.
    .map((arg) => arg.replace(/^-(?=\w)/, '--'));
  const { values } = parseArgs({
    args,
    strict: false,
    options: { [name]: { type: 'string', multiple: true } },
  });
  const texts = [values[name] ?? []].flat().map((value) => String(value).toLowerCase());
  return texts.every((text) => /^[-\w]+$/.test(text)) ? texts : [];
}
