import type { Command } from 'commander';
import { eventsOf } from '../cluster/events.ts';
import { findWorkload } from '../cluster/find.ts';
import type { Context } from '../context.ts';
import { examples, NAME_ARGUMENT } from '../options.ts';
import { eventLines } from '../report/events.ts';
import { specLines } from '../report/spec.ts';
import { readStatus } from '../report/status.ts';

const EXAMPLES = examples(
  ['describe mnist', "See a job's status, images, commands, settings and events"],
  ['describe rss/shuffle', 'See the same for a shuffle service'],
);

export function addDescribeCommand(program: Command, context: Context): void {
  program
    .command('describe')
    .description('show the status, what it runs, and its recent events')
    .argument(...NAME_ARGUMENT)
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[]) => {
      const { output } = context;
      const workload = await findWorkload(context, words);
      const { lines, replicas = [] } = await readStatus(context, workload);
      output.print([...lines, ...specLines(workload, { now: context.now(), width: output.width })]);
      const events = await eventsOf(context, workload, replicas);
      if (events) output.print(['', ...eventLines(events, context.now())]);
    });
}
