import { allKinds, type ResourceDefinition } from '@muster/crd-schema';
import { hasStatus, type KubeClient, type ListOptions } from '@muster/kube-client';
import { describeKinds } from '@muster/manifests';
import { someOf } from '../terminal/text.ts';
import { type Workload, workloadOf } from './workload.ts';

/** The result of listing several kinds. A kind that is not installed is in neither `listed` nor `forbidden`. */
export interface WorkloadList {
  readonly workloads: readonly Workload[];
  readonly listed: readonly ResourceDefinition[];
  readonly forbidden: readonly ResourceDefinition[];
}

export interface WorkloadListOptions extends ListOptions {
  /**
   * Only finds out which kinds may be listed, and gives no workloads. It asks for one object of each, since a selector
   * that matches nothing would still have the API server read them all.
   */
  readonly isProbe?: boolean;
}

export async function listWorkloads(
  client: KubeClient,
  kinds: readonly ResourceDefinition[],
  { isProbe, ...selection }: WorkloadListOptions,
): Promise<WorkloadList> {
  const answers = await Promise.all(
    kinds.map(async (kind) => {
      try {
        if (!isProbe) return (await client.list(kind, selection)).map((object) => workloadOf(kind, object));
        const pages = client.pages(kind, { ...selection, pageSize: 1 });
        await pages[Symbol.asyncIterator]().next();
        return [];
      } catch (error) {
        // A refusal of `--as` is a 403 too, but says nothing about this kind.
        if (!hasStatus(error, 403, 404) || error.message.includes('cannot impersonate')) throw error;
        // The API server checks RBAC first, so a kind that is not installed may be reported as forbidden too.
        return error.status === 403 && (await client.serves(kind).catch(() => true)) ? 'forbidden' : 'absent';
      }
    }),
  );
  return {
    workloads: answers.filter((answer) => Array.isArray(answer)).flat(),
    listed: kinds.filter((_, at) => Array.isArray(answers[at])),
    forbidden: kinds.filter((_, at) => answers[at] === 'forbidden'),
  };
}

export function scopeOf(namespace: string | undefined): string {
  return namespace === undefined ? 'across all namespaces' : `in namespace ${namespace}`;
}

/** Says which kinds were forbidden, or that none is installed and which are. `undefined` if there is nothing to report. */
export async function listingProblem(
  client: KubeClient,
  { listed, forbidden }: WorkloadList,
  namespace: string | undefined,
): Promise<string | undefined> {
  if (forbidden.length > 0) {
    const plurals = forbidden.map(({ plural }) => plural);
    const what =
      listed.length === 0 && plurals.length > 2 ? "any of Muster's kinds" : someOf(plurals, Infinity);
    return `you may not list ${what} ${scopeOf(namespace)}`;
  }
  if (listed.length > 0) return undefined;
  const isServed = await Promise.all(allKinds.map((kind) => client.serves(kind).catch(() => false)));
  const served = allKinds.filter((_, at) => isServed[at]);
  const problem =
    served.length > 0
      ? `this cluster does not serve that kind, only ${describeKinds(served)}`
      : 'the CRDs are not installed';
  return `${problem}; run 'kubectl muster crds | kubectl apply -f -'`;
}
