import { type Command, InvalidArgumentError, Option } from 'commander';
import { findWorkload, isNotFound } from '../cluster/find.ts';
import { Watches } from '../cluster/watches.ts';
import { waitUntil } from '../cluster/wait-until.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { examples, NAME_ARGUMENT, timeoutOption } from '../options.ts';
import { JOB_CONDITIONS, neverSet } from '../report/condition-goal.ts';
import { checkGoal, GOALS, parseGoal, type WaitGoal } from '../report/goal.ts';

const EXAMPLES = examples(
  ['wait mnist && ./publish-model', 'Go on only if the job succeeds'],
  ['wait mnist --for running --timeout 10m', 'Wait until every replica has started'],
  ['wait mnist --for=condition=Failed', 'Wait for a condition, as with kubectl wait'],
  ['wait trainjob/llama --for=condition=Complete', "Wait for a TrainJob's own condition"],
  ['wait mnist --for=delete', 'Wait until it is gone'],
  ['wait rss/shuffle', 'Wait until a shuffle service is ready'],
);

const EXIT_CODES = `
Exit codes:
  0 reached   1 error   2 ended otherwise   3 timed out   4 not found or deleted`;

const CHOICES = [...GOALS, 'delete', ...[...JOB_CONDITIONS, 'Complete'].map((type) => `condition=${type}`)];

export function addWaitCommand(program: Command, context: Context): void {
  program
    .command('wait')
    .description('wait until a job succeeds or fails, or a shuffle service is ready')
    .argument(...NAME_ARGUMENT)
    .addOption(
      new Option('--for <state>', 'succeeded by default, or running for a shuffle service')
        .choices(CHOICES)
        .argParser(goal),
    )
    .addOption(timeoutOption())
    .addHelpText('after', `${EXAMPLES}\n${EXIT_CODES}`)
    .action(async (words: string[], options: { for?: WaitGoal; timeout?: number }) => {
      const first = await findWorkload(context, words).catch((error: unknown) => {
        if (options.for !== 'delete' || !isNotFound(error)) throw error;
        context.output.note(error.message);
      });
      if (!first) return;
      const warning = typeof options.for === 'object' && neverSet(options.for, first);
      if (warning) context.output.warn(warning);
      const watches = new Watches(context);
      const current = watches.workload(first);
      await waitUntil(context, watches, options.timeout, () => {
        const workload = current();
        if (!workload && options.for === 'delete') return { done: `${labelOf(first)} was deleted` };
        if (!workload) throw new CommandError(`${labelOf(first)} was deleted`, ExitCode.notFound);
        return checkGoal(options.for, workload);
      });
    });
}

function goal(text: string): WaitGoal {
  const parsed = parseGoal(text);
  if (parsed) return parsed;
  throw new InvalidArgumentError(
    `Allowed choices are ${GOALS.join(', ')}, delete and condition=NAME[=True|False|Unknown].`,
  );
}
