import type { Unreadable } from '@muster/diagnosis';
import type { KubeObject, Stored } from '@muster/kube-client';
import { listingProblem, listWorkloads, type WorkloadList } from '../cluster/list-workloads.ts';
import { kindsOf, matchesAny } from '../cluster/refs.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import type { FleetSelection } from './fleet.ts';

/** A fleet's workloads, before their pods are read. */
export interface FleetList extends WorkloadList {
  /** The namespace that was read, or `undefined` for all. */
  readonly namespace: string | undefined;
  readonly unseen: readonly Unreadable[];
}

/** A diagnosis reads when each manager wrote, but not which fields, and their names are a third of a job. */
export function trimWorkload(object: Stored<KubeObject>): Stored<KubeObject> {
  const { managedFields, ...metadata } = object.metadata;
  if (!managedFields) return object;
  return {
    ...object,
    metadata: { ...metadata, managedFields: managedFields.map(({ fieldsV1, ...rest }) => rest) },
  };
}

/** Lists with one request for each kind, however many objects it has. */
export const WHOLE_LIST = { pageSize: Infinity, trim: trimWorkload } as const;

/** Lists the selected jobs and shuffle services. It throws if no kind can be listed, even in the user's namespace. */
export async function listFleet(
  context: Context,
  { namespace, labelSelector, refs = [{}] }: FleetSelection,
  { isProbe = false } = {},
): Promise<FleetList> {
  const { client } = context;
  const kinds = kindsOf(refs);
  const list = await listWorkloads(client, kinds, { namespace, labelSelector, isProbe, ...WHOLE_LIST });
  if (list.listed.length > 0) {
    const unseen = list.forbidden.map(({ plural }) => ({ what: plural, why: 'forbidden' }));
    return { ...list, workloads: list.workloads.filter((each) => matchesAny(each, refs)), namespace, unseen };
  }
  if (namespace !== undefined || list.forbidden.length === 0)
    throw new CommandError((await listingProblem(client, list, namespace)) ?? 'nothing can be listed');
  const selection = { namespace: context.namespace, labelSelector, refs };
  const own = await listFleet(context, selection, { isProbe }).catch((error: unknown) => {
    if (!(error instanceof CommandError)) throw error;
    throw new CommandError(`${error.message}, nor across all namespaces; name yours with -n`);
  });
  return {
    ...own,
    unseen: [{ what: `namespaces other than ${own.namespace}`, why: 'forbidden' }, ...own.unseen],
  };
}
