import { RemoteShuffleService, trainingKinds, TrainJob } from '@muster/crd-schema';
import { type Command, Option } from 'commander';
import { notFound } from '../cluster/find.ts';
import { scopeOf } from '../cluster/list-workloads.ts';
import { matchesAny, parseRefs } from '../cluster/refs.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { listFleetWithRuntimes } from '../fleet/read-fleet.ts';
import { examples, outputOption } from '../options.ts';
import {
  defaultUnit,
  sortUsage,
  unitNote,
  USAGE_ORDERS,
  type UsageOrder,
  usageTable,
} from '../report/usage-table.ts';
import { warnOfUnseen } from '../report/unseen.ts';
import { type UsageReport, usageReport } from '../report/usage.ts';
import { titleOf } from '../report/workload-name.ts';
import type { DataFormat } from '../terminal/data.ts';
import { styled } from '../terminal/line.ts';

const EXAMPLES = examples(
  ['usage', "See where the time of this namespace's jobs went"],
  ['usage -A --by namespace', 'Compare teams'],
  ['usage -A --sort-by lost', 'Find the jobs that lost the most'],
  ['usage -A -o json | jq .total.acceleratorSeconds.lost', 'Get one figure'],
);

interface UsageFlags {
  readonly allNamespaces?: boolean;
  readonly selector?: string;
  readonly by: 'job' | 'namespace';
  readonly sortBy: UsageOrder;
  readonly wall?: boolean;
  readonly headers: boolean;
  readonly output?: DataFormat;
}

export function addUsageCommand(program: Command, context: Context): void {
  program
    .command('usage')
    .description("show where jobs' accelerator time went, and how much was lost")
    .argument('[names...]', 'only these: NAME, KIND/NAME, KIND[,KIND] or KIND NAME')
    .option('-A, --all-namespaces', 'count the jobs of all namespaces')
    .option('-l, --selector <labels>', 'only those with these labels, such as team=vision')
    .addOption(new Option('--by <row>', 'what each row is').choices(['job', 'namespace']).default('job'))
    .addOption(
      new Option('--sort-by <column>', 'put the most time, or the lowest running share, first')
        .choices(USAGE_ORDERS)
        .default('name'),
    )
    .option('--wall', 'show wall time, not weighted by accelerators')
    .option('--no-headers', 'leave out the header and the total')
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], flags: UsageFlags) => {
      const { output } = context;
      const { report: unsorted, namespace } = await readUsage(context, words, flags);
      const unit = flags.wall ? 'seconds' : defaultUnit(unsorted);
      const report = sortUsage(unsorted, flags.sortBy, unit);
      warnOfUnseen(output, report.unseen);
      for (const job of report.jobs) if (job.damage) output.warn(`${titleOf(job)}: ${job.damage}`);
      if (flags.output) return output.data(report, flags.output);
      if (report.jobs.length === 0) return output.note(`No jobs found ${scopeOf(namespace)}.`);

      const { by, headers, allNamespaces: withNamespace = false } = flags;
      output.print(usageTable(report, { by, unit, headers, withNamespace }));
      const notes = ['', unitNote(report, unit), ...report.notes].map((note) => styled('dim', note));
      // The notes belong with the figures, except where each line is to be one row.
      if (headers) output.print(notes);
      else output.note(...notes.slice(1));
    });
}

async function readUsage(
  context: Context,
  words: readonly string[],
  { allNamespaces, selector }: UsageFlags,
): Promise<{ report: UsageReport; namespace: string | undefined }> {
  const refs = parseRefs(words);
  if (refs.some(({ kind }) => kind === RemoteShuffleService))
    throw new CommandError('usage is for training jobs; no time is accounted for shuffle services');
  const { workloads, namespace, unseen } = await listFleetWithRuntimes(context, {
    namespace: allNamespaces ? undefined : context.namespace,
    labelSelector: selector,
    refs: refs.flatMap((ref) =>
      ref.kind ? [ref] : [...trainingKinds, TrainJob].map((kind) => ({ ...ref, kind })),
    ),
  });
  const missing = refs.find((ref) => ref.name && !workloads.some((each) => matchesAny(each, [ref])));
  if (missing) throw await notFound(context, missing, namespace);
  return { report: usageReport(workloads, context.now(), unseen), namespace };
}
