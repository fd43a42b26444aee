import type { Command } from 'commander';
import { patchObject } from '../cluster/patch.ts';
import { findJob } from '../cluster/find.ts';
import { QUEUE_LABEL } from '../cluster/kueue.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { examples, NAME_ARGUMENT } from '../options.ts';
import { warnOfNewerRecord } from '../report/record.ts';
import { outcomeOf } from '../report/state.ts';

export function addSuspendCommands(program: Command, context: Context): void {
  program
    .command('suspend')
    .description("remove a job's pods until it is resumed")
    .argument(...NAME_ARGUMENT)
    .addHelpText('after', examples(['suspend mnist', "Free a job's GPUs, and keep the job"]))
    .action((words: string[]) => setSuspended(context, words, true));
  program
    .command('resume')
    .description('give a suspended job new pods')
    .argument(...NAME_ARGUMENT)
    .addHelpText('after', examples(['resume mnist', 'Start a suspended job again']))
    .action((words: string[]) => setSuspended(context, words, false));
}

async function setSuspended(context: Context, words: readonly string[], suspend: boolean): Promise<void> {
  const { output } = context;
  const job = await findJob(context, words);
  const { metadata, spec } = job.object;
  const label = labelOf(job);
  const done = suspend ? 'suspended' : 'resumed';
  const outcome = outcomeOf(job);
  if (outcome) throw new CommandError(`${label} has ${outcome.toLowerCase()}, so it cannot be ${done}`);

  const queue = metadata.labels?.[QUEUE_LABEL];
  if (queue) {
    const what = suspend
      ? 'resumes it whenever it is admitted; to hold it, set spec.active to false on its Workload'
      : 'suspends it again unless it is admitted';
    output.warn(`${label} is in the Kueue queue ${queue}, and Kueue ${what}`);
  }
  if ((spec?.runPolicy?.suspend ?? false) === suspend) {
    return output.print([`${label} is ${suspend ? 'already' : 'not'} suspended`]);
  }
  warnOfNewerRecord(output, job);
  await patchObject(context, job.kind, metadata, {
    spec: job.trainJob ? { suspend } : { runPolicy: { suspend } },
  });
  output.print([`${label} ${done}`]);
}
