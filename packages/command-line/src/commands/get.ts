import type { Command } from 'commander';
import { notFound } from '../cluster/find.ts';
import { Watches } from '../cluster/watches.ts';
import { listingProblem, scopeOf, type WorkloadList, listWorkloads } from '../cluster/list-workloads.ts';
import { kindsOf, matchesAny, parseRefs, type WorkloadRef } from '../cluster/refs.ts';
import { type Workload, workloadOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { WHOLE_LIST } from '../fleet/list-fleet.ts';
import { diagnoseFleet } from '../fleet/read-fleet.ts';
import { watchFleet } from '../fleet/watch-fleet.ts';
import { examples, flagParser, outputOption } from '../options.ts';
import { warnOfFleetGaps } from '../report/fleet-gaps.ts';
import { type ListedWorkload, Listing, type ListingOptions } from '../report/listing.ts';
import { parseSortOrder } from '../report/sort.ts';
import { summarize, summarizeUnreadable } from '../report/summary.ts';
import { oneLine } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['get', 'List the jobs and shuffle services in this namespace'],
  ['get pytorchjobs,tfjobs -A', 'List two kinds in all namespaces'],
  ['get -A --stuck', 'List only those that need someone to act'],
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

export function addGetCommand(program: Command, context: Context): void {
  program
    .command('get')
    .description('list training jobs of all kinds, and shuffle services')
    .argument('[names...]', 'only these: NAME, KIND/NAME, KIND[,KIND] or KIND NAME')
    .option('-A, --all-namespaces', 'list across all namespaces')
    .option('-l, --selector <labels>', 'only those with these labels, such as team=vision')
    .option('--stuck', 'only those that are stuck, and need someone to act')
    .option('-w, --watch', 'go on, and print a row for each change')
    .option('--sort-by <field>', 'a column such as age, or a JSONPath', flagParser(parseSortOrder))
    .option('--no-headers', 'leave out the header')
    .addOption(outputOption(['json', 'yaml', 'name', 'wide']))
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], options: GetOptions) => {
      const refs = parseRefs(words);
      const namespace = options.allNamespaces ? undefined : context.namespace;
      const query = { refs, namespace, labelSelector: options.selector };
      const workloadList = await findMatching(context, query, options.watch);
      const listing = new Listing(context, options);
      if (options.watch && options.sortBy) context.output.warn('--sort-by is ignored with --watch');
      if (options.watch)
        return listing.needsDiagnosis
          ? watchDiagnosed(context, query, listing)
          : watchObjects(context, query, workloadList, listing);

      const { workloads } = workloadList;
      const fleet =
        listing.needsDiagnosis && (await diagnoseFleet(context, { namespace, workloads, unseen: [] }));
      const entries = fleet ? fleet.entries.filter(listing.isSelected) : workloads.map(undiagnosed);
      const isOne = refs.length === 1 && refs[0]?.name !== undefined && entries.length === 1;
      // With a filter, the shape of the output must not depend on whether the object passes it.
      listing.printAll(entries, isOne && !options.stuck);
      if (entries.length === 0 && !listing.isData)
        context.output.note(`Nothing ${options.stuck ? 'is stuck' : 'found'} ${scopeOf(namespace)}.`);
      if (fleet) warnOfFleetGaps(context, fleet);
    });
}

async function findMatching(
  context: Context,
  { refs, namespace, labelSelector }: Query,
  isWatch = false,
): Promise<WorkloadList> {
  const kinds = kindsOf(refs);
  const name = refs.length === 1 ? refs[0]?.name : undefined;
  // Other characters would change the meaning of a field selector, and no object's name has them.
  const fieldSelector = name && /^[\w.-]+$/.test(name) ? `metadata.name=${name}` : undefined;
  // A watch lists for itself, so unless there are names to check, it needs to know only which kinds may be listed.
  const isProbe = isWatch && refs.every((ref) => !ref.name);
  const workloadList = await listWorkloads(context.client, kinds, {
    namespace,
    labelSelector,
    fieldSelector,
    isProbe,
    ...WHOLE_LIST,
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

function undiagnosed(workload: Workload): ListedWorkload {
  try {
    return { workload, summary: summarize(workload, undefined) };
  } catch (error) {
    return { workload, summary: summarizeUnreadable(workload, String(error)) };
  }
}

async function watchDiagnosed(context: Context, query: Query, listing: Listing): Promise<void> {
  let isFirst = true;
  let wasCutOff = false;
  for await (const fleet of watchFleet(context, query)) {
    const { entries, connectionProblem } = fleet;
    if (connectionProblem && !wasCutOff)
      context.output.note(oneLine(`The rows may be out of date: ${connectionProblem}`));
    if (!connectionProblem && wasCutOff) context.output.note('The API server can be read again.');
    listing.printChanges(entries);
    if (isFirst) warnOfFleetGaps(context, fleet);
    isFirst = false;
    wasCutOff = connectionProblem !== undefined;
  }
}

async function watchObjects(
  context: Context,
  { refs, namespace, labelSelector }: Query,
  { listed }: WorkloadList,
  listing: Listing,
): Promise<void> {
  const watches = new Watches(context);
  const caches = listed.map((kind) => ({ kind, cache: watches.objects(kind, { namespace, labelSelector }) }));
  while (await watches.nextUpdate()) {
    if (!watches.isSynced) continue;
    const workloads = caches.flatMap(({ kind, cache }) =>
      [...cache.values()].map((object) => workloadOf(kind, object)),
    );
    listing.printChanges(workloads.filter((workload) => matchesAny(workload, refs)).map(undiagnosed));
  }
}
