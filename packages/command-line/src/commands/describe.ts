import type { Command } from 'commander';
import { eventsOf } from '../cluster/events.ts';
import { findWorkload } from '../cluster/find.ts';
import { ownerKey, podsOf, replicasIfAllowed } from '../cluster/pods.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { examples, NAME_ARGUMENT } from '../options.ts';
import { eventLines } from '../report/events.ts';
import { jobLines, reportJob } from '../report/job.ts';
import { warnOfNewerRecord } from '../report/record.ts';
import { reportShuffle, shuffleLines } from '../report/shuffle.ts';
import { specLines } from '../report/spec.ts';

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
      const owner = ownerKey(workload);
      const replicas = (await replicasIfAllowed(context, podsOf(workload)))?.filter(
        (each) => each.owner === owner,
      );
      const report =
        workload.type === 'job' ? reportJob(workload, replicas) : reportShuffle(workload, replicas);
      const settings = { now: context.now(), width: output.width };
      output.print('history' in report ? jobLines(report, settings) : shuffleLines(report, settings));
      if (report.damage)
        output.warn(`${labelOf(workload)}: ${report.damage}, so its history cannot be shown`);
      warnOfNewerRecord(output, workload);

      output.print(specLines(workload, settings));
      const events = await eventsOf(context, workload, replicas ?? []);
      if (events) output.print(['', ...eventLines(events, context.now())]);
    });
}
