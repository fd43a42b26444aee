import type { ResourceDefinition } from '@muster/crd-schema';
import { hasStatus, type KubeClient, type ListOptions } from '@muster/kube-client';
import { someOf } from '../terminal/text.ts';
import { kindsKnownToBeServed, whyUnserved } from './unserved.ts';
import { type Workload, workloadOf } from './workload.ts';

/** The result of listing several kinds.  */
export interface WorkloadList {
  readonly workloads: readonly Workload[];
  readonly listed: readonly ResourceDefinition[];
  readonly forbidden: readonly ResourceDefinition[];
  readonly unserved: readonly ResourceDefinition[];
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
  const listed = oneVersionOfEach(kinds.filter((_, at) => Array.isArray(answers[at])));
  return {
    workloads: answers
      .filter((answer) => Array.isArray(answer))
      .flat()
      .filter(({ kind }) => listed.includes(kind)),
    listed,
    forbidden: oneVersionOfEach(kinds.filter((_, at) => answers[at] === 'forbidden')),
    unserved: kinds.filter((_, at) => answers[at] === 'absent'),
  };
}

/** If a CRD serves two versions, each lists the same objects. */
function oneVersionOfEach(kinds: readonly ResourceDefinition[]): ResourceDefinition[] {
  return kinds.filter((kind) => kinds.find(({ plural }) => plural === kind.plural) === kind);
}

export function scopeOf(namespace: string | undefined): string {
  return namespace === undefined ? 'across all namespaces' : `in namespace ${namespace}`;
}

/** Says which kinds were forbidden, or that none is installed and which are. `undefined` if there is nothing to report. */
export async function listingProblem(
  client: KubeClient,
  { listed, forbidden, unserved }: WorkloadList,
  namespace: string | undefined,
): Promise<string | undefined> {
  if (forbidden.length > 0) {
    const plurals = forbidden.map(({ plural }) => plural);
    const what =
      listed.length === 0 && plurals.length > 2 ? "any of Muster's kinds" : someOf(plurals, Infinity);
    return `you may not list ${what} ${scopeOf(namespace)}`;
  }
  if (listed.length > 0) return undefined;
  return whyUnserved(unserved, await kindsKnownToBeServed(client));
}
