import { allKinds, RemoteShuffleService, type ResourceDefinition } from '@muster/crd-schema';
import type { Command } from 'commander';
import { notFound } from '../cluster/find.ts';
import { Watches } from '../cluster/watches.ts';
import { ALL_PODS, ownerKey, replicasIfAllowed } from '../cluster/pods.ts';
import type { Replica } from '../cluster/replica.ts';
import { listingProblem, scopeOf, type WorkloadList, listWorkloads } from '../cluster/list-workloads.ts';
import { matchesAny, parseRefs, type WorkloadRef } from '../cluster/refs.ts';
import { type Workload, workloadOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { examples, flagParser, outputOption } from '../options.ts';
import { type ListedWorkload, Listing, type ListingOptions } from '../report/listing.ts';
import { parseSortOrder } from '../report/sort.ts';
import { summarize } from '../report/summary.ts';

const EXAMPLES = examples(
  ['get', 'List the jobs and shuffle services in this namespace'],
  ['get pytorchjobs,tfjobs -A', 'List two kinds in all namespaces'],
  ['get -l team=vision --watch', "Follow one team's jobs"],
  ['get mnist -o yaml', 'Print one object, whatever its kind'],
  ['get --sort-by .metadata.creationTimestamp', 'List the newest last'],
  ["get mnist -o jsonpath='{.status.startTime}'", 'Print one field'],
);

interface GetOptions extends ListingOptions {
  readonly selector?: string;
  readonly watch?: boolean;
}

interface Query {
  readonly refs: readonly WorkloadRef[];
  readonly namespace: string | undefined;
  readonly labelSelector: string | undefined;
}

const typeOf = (kind: ResourceDefinition): Workload['type'] =>
  kind === RemoteShuffleService ? 'shuffle' : 'job';

export function addGetCommand(program: Command, context: Context): void {
  program
    .command('get')
    .description('list training jobs of all kinds, and shuffle services')
    .argument('[names...]', 'only these: NAME, KIND/NAME, KIND[,KIND] or KIND NAME')
    .option('-A, --all-namespaces', 'list across all namespaces')
    .option('-l, --selector <labels>', 'only those with these labels, such as team=vision')
    .option('-w, --watch', 'go on, and print a row for each change')
    .option('--sort-by <field>', 'a column such as age, or a JSONPath', flagParser(parseSortOrder))
    .option('--no-headers', 'leave out the header')
    .addOption(outputOption(['json', 'yaml', 'name', 'wide']))
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], options: GetOptions) => {
      const refs = parseRefs(words);
      const namespace = options.allNamespaces ? undefined : context.namespace;
      const query = { refs, namespace, labelSelector: options.selector };
      const workloadList = await findMatching(context, query);
      const listing = new Listing(context, options);
      if (options.watch && options.sortBy) context.output.warn('--sort-by is ignored with --watch');
      if (options.watch) return watch(context, query, workloadList, listing);

      const entries = await withCounts(context, namespace, workloadList.workloads, listing.needsPods);
      const isOne = refs.length === 1 && refs[0]?.name !== undefined && entries.length === 1;
      listing.printAll(entries, isOne);
      if (entries.length === 0 && !listing.isData)
        context.output.note(`Nothing found ${scopeOf(namespace)}.`);
    });
}

async function findMatching(
  context: Context,
  { refs, namespace, labelSelector }: Query,
): Promise<WorkloadList> {
  const kinds = allKinds.filter((kind) => refs.some((ref) => (ref.kind ?? kind) === kind));
  const name = refs.length === 1 ? refs[0]?.name : undefined;
  // Other characters would change the meaning of a field selector, and no object's name has them.
  const fieldSelector = name && /^[\w.-]+$/.test(name) ? `metadata.name=${name}` : undefined;
  const workloadList = await listWorkloads(context.client, kinds, {
    namespace,
    labelSelector,
    fieldSelector,
  });
  const problem = await listingProblem(context.client, workloadList, namespace);
  if (problem && workloadList.listed.length === 0) throw new CommandError(problem);
  const missing = refs.find(
    (ref) => ref.name && !workloadList.workloads.some((each) => matchesAny(each, [ref])),
  );
  if (missing) throw await notFound(context, missing, namespace);
  if (problem) context.output.warn(problem);
  return { ...workloadList, workloads: workloadList.workloads.filter((each) => matchesAny(each, refs)) };
}

async function withCounts(
  context: Context,
  namespace: string | undefined,
  workloads: readonly Workload[],
  needsPods: boolean,
): Promise<ListedWorkload[]> {
  const types = needsPods ? [...new Set(workloads.map(({ type }) => type))] : [];
  const lists = await Promise.all(
    types.map((type) => replicasIfAllowed(context, { namespace, labelSelector: ALL_PODS[type] })),
  );
  const byOwner = new Map(workloads.map((workload): [string, Replica[]] => [ownerKey(workload), []]));
  for (const replica of lists.flatMap((list) => list ?? [])) byOwner.get(replica.owner)?.push(replica);
  return workloads.map((workload) => ({
    workload,
    summary: summarize(workload, lists[types.indexOf(workload.type)] && byOwner.get(ownerKey(workload))),
  }));
}

async function watch(
  context: Context,
  query: Query,
  workloadList: WorkloadList,
  listing: Listing,
): Promise<void> {
  const { refs, namespace, labelSelector } = query;
  const watches = new Watches(context);
  const caches = workloadList.listed.map((kind) => ({
    kind,
    cache: watches.objects(kind, { namespace, labelSelector }),
  }));
  // No pod is named ".", so this cheap request only tests whether the user may list pods.
  const mayListPods =
    listing.needsPods && (await replicasIfAllowed(context, { namespace, fieldSelector: 'metadata.name=.' }));
  const types = mayListPods ? [...new Set(workloadList.listed.map(typeOf))] : [];
  const pods = new Map(
    types.map((type) => [type, watches.replicas({ namespace, labelSelector: ALL_PODS[type] })]),
  );
  while (await watches.nextUpdate()) {
    if (!watches.isSynced) continue;
    const entries = caches
      .flatMap(({ kind, cache }) => [...cache.values()].map((object) => workloadOf(kind, object)))
      .filter((workload) => matchesAny(workload, refs))
      .map((workload) => {
        const replicas = pods.get(workload.type)?.byIndex(ownerKey(workload));
        return { workload, summary: summarize(workload, replicas && [...replicas]) };
      });
    listing.printChanges(entries);
  }
}
