import { findNameHolders, type ListSource, readFleetLogs } from '@muster/diagnosis';
import type { KubeClient, KubeObject, ListOptions, Stored } from '@muster/kube-client';
import { withListedRuntime } from '../cluster/runtimes.ts';
import { trainJobOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { byImportance, listedEntry, unseenBy, withLookup } from './entry.ts';
import type { Fleet, FleetSelection } from './fleet.ts';
import { ListCache, type ListIndex, unreadableList } from './list-cache.ts';
import { type FleetList, listFleet } from './list-fleet.ts';

/** Reads and diagnoses every selected workload. The number of requests does not grow with the healthy jobs. */
export async function readFleet(context: Context, selection: FleetSelection): Promise<Fleet> {
  return diagnoseFleet(context, await listFleet(context, selection));
}

/** For a command that needs the jobs' replicas, and no diagnosis. */
export async function listFleetWithRuntimes(context: Context, selection: FleetSelection): Promise<FleetList> {
  const list = await listFleet(context, selection);
  const lists = listsReadOnce(context.client, list.namespace);
  const workloads = await Promise.all(list.workloads.map((each) => withListedRuntime(lists, each)));
  const unseen = new Map(
    workloads.flatMap((each) => trainJobOf(each)?.unseen ?? []).map((each) => [each.what, each]),
  );
  return { ...list, workloads, unseen: [...list.unseen, ...unseen.values()] };
}

export async function diagnoseFleet(
  context: Context,
  { namespace, workloads, unseen }: Pick<FleetList, 'namespace' | 'workloads' | 'unseen'>,
): Promise<Fleet> {
  const { client } = context;
  const now = (): number => context.now();
  const lists = listsReadOnce(client, namespace);
  const all = [];
  // One at a time, so that only one job's working data is in memory.
  for (const workload of workloads) all.push(await listedEntry(lists, workload, now()));
  const jobs = byImportance(all);
  const [holders, logs] = await Promise.all([
    findNameHolders(client, jobs, now),
    readFleetLogs(client, jobs, now),
  ]);
  const taken = holders.filter(({ diagnosis }) => diagnosis.cause === 'NameTaken');
  const results = new Map([...holders, ...logs, ...taken].map((result) => [result.listed, result]));
  const entries = all.map(({ entry, listed }) => withLookup(entry, listed && results.get(listed)));
  return { namespace, entries, unseen: [...unseen, ...unseenBy(entries)] };
}

function listsReadOnce(client: KubeClient, namespace: string | undefined): ListCache {
  return new ListCache(client, namespace, (source, options) => readList(client, source, options));
}

async function readList(client: KubeClient, source: ListSource, options: ListOptions): Promise<ListIndex> {
  try {
    const index = new Map<string, Stored<KubeObject>[]>();
    for (const object of await client.list(source.resource, options)) {
      const key = source.keyOf(object);
      if (!index.get(key)?.push(object)) index.set(key, [object]);
    }
    return (key) => index.get(key) ?? [];
  } catch (error) {
    return unreadableList(source, error);
  }
}
