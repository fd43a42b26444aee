import { allKinds, RemoteShuffleService, type ResourceDefinition } from '@muster/crd-schema';
import type { Command } from 'commander';
import { notFound } from '../cluster/find.ts';
import { Live } from '../cluster/live.ts';
import { ALL_PODS, ownerKey, replicasIfAllowed } from '../cluster/pods.ts';
import type { Replica } from '../cluster/replica.ts';
import { blindSpot, scopeOf, type Survey, survey } from '../cluster/survey.ts';
import { isTargeted, parseTargets, type Target } from '../cluster/target.ts';
import { type Workload, workloadOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { examples, outputOption } from '../options.ts';
import { type Entry, Listing, type ListingOptions } from '../report/listing.ts';
import { summarize } from '../report/summary.ts';

const EXAMPLES = examples(
  ['get', 'List the jobs and shuffle services in this namespace'],
  ['get pytorchjobs,tfjobs -A', 'List two kinds in all namespaces'],
  ['get -l team=vision --watch', "Follow one team's jobs"],
  ['get mnist -o yaml', 'Print one object, whatever its kind'],
);

interface GetOptions extends ListingOptions {
  readonly selector?: string;
  readonly watch?: boolean;
}

interface Query {
  readonly targets: readonly Target[];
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
    .option('--no-headers', 'leave out the header')
    .addOption(outputOption(['json', 'yaml', 'name', 'wide']))
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], options: GetOptions) => {
      const targets = parseTargets(words);
      const namespace = options.allNamespaces ? undefined : context.namespace;
      const query = { targets, namespace, labelSelector: options.selector };
      const seen = await look(context, query);
      const listing = new Listing(context, options);
      if (options.watch) return watch(context, query, seen, listing);

      const entries = await withCounts(context, namespace, seen.workloads, listing.needsPods);
      const isOne = targets.length === 1 && targets[0]?.name !== undefined && entries.length === 1;
      listing.printAll(entries, isOne);
      if (entries.length === 0 && !listing.isData)
        context.output.note(`Nothing found ${scopeOf(namespace)}.`);
    });
}

async function look(context: Context, { targets, namespace, labelSelector }: Query): Promise<Survey> {
  const kinds = allKinds.filter((kind) => targets.some((target) => (target.kind ?? kind) === kind));
  const name = targets.length === 1 ? targets[0]?.name : undefined;
  // Other characters would change the selector's meaning, and no object has them.
  const fieldSelector = name && /^[\w.-]+$/.test(name) ? `metadata.name=${name}` : undefined;
  const seen = await survey(context.client, kinds, { namespace, labelSelector, fieldSelector });
  const unseen = blindSpot(seen, namespace);
  if (unseen && seen.listed.length === 0) throw new CommandError(unseen);
  const missing = targets.find(
    (target) => target.name && !seen.workloads.some((each) => isTargeted(each, [target])),
  );
  if (missing) throw await notFound(context, missing, namespace);
  if (unseen) context.output.warn(unseen);
  return { ...seen, workloads: seen.workloads.filter((each) => isTargeted(each, targets)) };
}

async function withCounts(
  context: Context,
  namespace: string | undefined,
  workloads: readonly Workload[],
  needsPods: boolean,
): Promise<Entry[]> {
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

async function watch(context: Context, query: Query, seen: Survey, listing: Listing): Promise<void> {
  const { targets, namespace, labelSelector } = query;
  const live = new Live(context);
  const caches = seen.listed.map((kind) => ({
    kind,
    cache: live.objects(kind, { namespace, labelSelector }),
  }));
  // This selects no pod, and only tries the right.
  const maySeePods =
    listing.needsPods && (await replicasIfAllowed(context, { namespace, fieldSelector: 'metadata.name=.' }));
  const types = maySeePods ? [...new Set(seen.listed.map(typeOf))] : [];
  const pods = new Map(
    types.map((type) => [type, live.replicas({ namespace, labelSelector: ALL_PODS[type] })]),
  );
  while (await live.nextTurn()) {
    if (!live.isSynced) continue;
    const entries = caches
      .flatMap(({ kind, cache }) => [...cache.values()].map((object) => workloadOf(kind, object)))
      .filter((workload) => isTargeted(workload, targets))
      .map((workload) => {
        const replicas = pods.get(workload.type)?.byIndex(ownerKey(workload));
        return { workload, summary: summarize(workload, replicas && [...replicas]) };
      });
    listing.printChanges(entries);
  }
}
