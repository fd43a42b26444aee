import { diagnose, type Diagnosis, gatherJob, gatherShuffleService, type Outlook } from '@muster/diagnosis';
import type { Command } from 'commander';
import { findWorkload, isNotFound } from '../cluster/find.ts';
import { kindsOf, parseRef } from '../cluster/refs.ts';
import { isMpiJob, otherVersionHint } from '../cluster/unserved.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { fleetReport } from '../fleet/fleet-report.ts';
import { readFleet } from '../fleet/read-fleet.ts';
import { examples, NAME_ARGUMENT, outputOption } from '../options.ts';
import { fleetLines } from '../report/fleet.ts';
import { lastOutputLines } from '../report/last-output.ts';
import { outlookSpan } from '../report/state.ts';
import type { DataFormat } from '../terminal/data.ts';
import { type Line, styled } from '../terminal/line.ts';
import { oneLine } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['why mnist', 'Learn why a job is stuck or has failed, and what to do'],
  ['why -A', 'List every job that needs attention, the most costly first'],
  ['why rss/shuffle -o json | jq -r .cause', 'Get the cause as one word'],
);

interface WhyOptions {
  readonly output?: DataFormat;
  readonly allNamespaces?: boolean;
  readonly selector?: string;
  readonly all?: boolean;
}

const isBad = ({ outlook }: { readonly outlook: Outlook }): boolean =>
  outlook === 'stuck' || outlook === 'failed';

export function addWhyCommand(program: Command, context: Context): void {
  program
    .command('why')
    .description('say why a job or a shuffle service is stuck or has failed, or which ones are')
    .argument('[name...]', `${NAME_ARGUMENT[1]}; without one, all that need attention`)
    .option('-A, --all-namespaces', 'look across all namespaces')
    .option('-l, --selector <labels>', 'only those with these labels, such as team=vision')
    .option('--all', 'also list those that need no attention')
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action((words: string[], options: WhyOptions) =>
      words.length > 0 ? explainOne(context, words, options) : explainFleet(context, options),
    );
}

async function explainOne(context: Context, words: readonly string[], options: WhyOptions): Promise<void> {
  const flag =
    (options.allNamespaces && '-A') || (options.selector !== undefined && '-l') || (options.all && '--all');
  if (flag) throw new CommandError(`${flag} selects many objects, so leave out either it or the name`);
  const workload = await findWorkload(context, words).catch(async (error: unknown) => {
    const mayBeMpiJob = isNotFound(error) && kindsOf([parseRef(words)]).some(isMpiJob);
    // What follows a semicolon is a likelier explanation, such as a similar name.
    const hint = mayBeMpiJob && !error.message.includes(';') && (await otherVersionHint(context.client));
    throw hint ? new CommandError(`${error.message}. ${hint}`, ExitCode.notFound) : error;
  });
  const evidence = await (workload.type === 'job'
    ? gatherJob(context.client, workload.kind, workload.object, workload.trainJob)
    : gatherShuffleService(context.client, workload.object));
  const diagnosis = diagnose(evidence, context.now());
  if (options.output) context.output.data(diagnosis, options.output);
  else context.output.print(describe(labelOf(workload), diagnosis, context.now()));
  if (isBad(diagnosis)) context.exitCode = ExitCode.failed;
}

async function explainFleet(context: Context, options: WhyOptions): Promise<void> {
  const { output: format, allNamespaces, selector: labelSelector, all = false } = options;
  const namespace = allNamespaces ? undefined : context.namespace;
  const whole = fleetReport(await readFleet(context, { namespace, labelSelector }), context.now());
  const report = all ? whole : { ...whole, items: whole.items.filter(({ attention }) => attention) };
  if (format) context.output.data(report, format);
  else context.output.print(fleetLines(report, all, context.now()));
  if (report.items.some(isBad)) context.exitCode = ExitCode.failed;
}

function describe(label: string, diagnosis: Diagnosis, now: number): Line[] {
  const { cause, outlook, summary, evidence, lastOutput, next, unseen } = diagnosis;
  const section = (title: string, items: readonly string[]): Line[] =>
    items.length > 0 ? ['', styled('bold', title), ...items.map((item) => `  ${oneLine(item)}`)] : [];
  const state = outlook === 'failed' && cause !== 'Failed' ? `Failed, ${cause}` : cause;
  return [
    [styled('bold', `${label}: `), outlookSpan(outlook, state)],
    oneLine(summary),
    ...section('Evidence', evidence),
    ...lastOutputLines(lastOutput, now),
    ...section('What to do', next),
    ...section(
      'Could not see',
      unseen.map(({ what, why }) => `${what} (${why})`),
    ),
  ];
}
