import { diagnose, type Diagnosis, gatherJob, gatherShuffleService, type Outlook } from '@muster/diagnosis';
import type { Command } from 'commander';
import { findWorkload } from '../cluster/find.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { ExitCode } from '../exit.ts';
import { examples, NAME_ARGUMENT, outputOption } from '../options.ts';
import { lastOutputLines } from '../report/last-output.ts';
import type { DataFormat } from '../terminal/data.ts';
import { type Line, type Style, styled } from '../terminal/line.ts';
import { oneLine } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['why mnist', 'Learn why a job is stuck or has failed, and what to do'],
  ['why rss/shuffle -o json | jq -r .cause', 'Get the cause as one word'],
);

const STYLES: Readonly<Record<Outlook, Style>> = {
  fine: 'green',
  waiting: 'yellow',
  stuck: 'red',
  failed: 'red',
};

export function addWhyCommand(program: Command, context: Context): void {
  program
    .command('why')
    .description('say why a job or a shuffle service is stuck or has failed')
    .argument(...NAME_ARGUMENT)
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], { output: format }: { output?: DataFormat }) => {
      const workload = await findWorkload(context, words);
      const evidence = await (workload.type === 'job'
        ? gatherJob(context.client, workload.kind, workload.object)
        : gatherShuffleService(context.client, workload.object));
      const diagnosis = diagnose(evidence, context.now());
      if (format) context.output.data(diagnosis, format);
      else context.output.print(describe(labelOf(workload), diagnosis, context.now()));
      if (diagnosis.outlook === 'stuck' || diagnosis.outlook === 'failed') context.exitCode = ExitCode.failed;
    });
}

function describe(label: string, diagnosis: Diagnosis, now: number): Line[] {
  const { cause, outlook, summary, evidence, lastOutput, next, unseen } = diagnosis;
  const section = (title: string, items: readonly string[]): Line[] =>
    items.length > 0 ? ['', styled('bold', title), ...items.map((item) => `  ${oneLine(item)}`)] : [];
  const state = outlook === 'failed' && cause !== 'Failed' ? `Failed, ${cause}` : cause;
  return [
    [styled('bold', `${label}: `), styled(STYLES[outlook], state)],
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
