import type { Command } from 'commander';
import { findWorkload } from '../cluster/find.ts';
import type { Context } from '../context.ts';
import { examples, NAME_ARGUMENT, outputOption } from '../options.ts';
import { readStatus } from '../report/status.ts';
import type { DataFormat } from '../terminal/data.ts';

const EXAMPLES = examples(
  ['status mnist', "See a job's replicas, and what ended each attempt"],
  ['status rss/shuffle', "See a shuffle service's servers and drains"],
  ['status mnist -o json | jq -r .error.text', 'Get the error that it failed with'],
  ["status mnist -o json | jq '.history[0].first'", 'Find the replica that failed first'],
);

export function addStatusCommand(program: Command, context: Context): void {
  program
    .command('status')
    .description("show a job's replicas and attempts, or a shuffle service's servers and drains")
    .argument(...NAME_ARGUMENT)
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], options: { output?: DataFormat }) => {
      const { output } = context;
      const { report, lines } = await readStatus(context, await findWorkload(context, words));
      if (options.output) output.data(report, options.output);
      else output.print(lines);
    });
}
