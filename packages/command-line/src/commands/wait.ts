import { type Command, Option } from 'commander';
import { findWorkload } from '../cluster/find.ts';
import { Watches } from '../cluster/watches.ts';
import { waitUntil } from '../cluster/wait-until.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { examples, NAME_ARGUMENT, timeoutOption } from '../options.ts';
import { type Goal, GOALS, checkGoal } from '../report/goal.ts';

const EXAMPLES = examples(
  ['wait mnist && ./publish-model', 'Go on only if the job succeeds'],
  ['wait mnist --for running --timeout 10m', 'Wait until every replica has started'],
  ['wait rss/shuffle', 'Wait until a shuffle service is ready'],
);

const EXIT_CODES = `
Exit codes:
  0 reached   1 error   2 ended otherwise   3 timed out   4 not found or deleted`;

export function addWaitCommand(program: Command, context: Context): void {
  program
    .command('wait')
    .description('wait until a job succeeds or fails, or a shuffle service is ready')
    .argument(...NAME_ARGUMENT)
    .addOption(
      new Option('--for <state>', 'succeeded by default, or running for a shuffle service').choices(GOALS),
    )
    .addOption(timeoutOption())
    .addHelpText('after', `${EXAMPLES}\n${EXIT_CODES}`)
    .action(async (words: string[], options: { for?: Goal; timeout?: number }) => {
      const first = await findWorkload(context, words);
      const watches = new Watches(context);
      const current = watches.workload(first);
      await waitUntil(context, watches, options.timeout, () => {
        const workload = current();
        if (!workload) throw new CommandError(`${labelOf(first)} was deleted`, ExitCode.notFound);
        return checkGoal(options.for, workload);
      });
    });
}
