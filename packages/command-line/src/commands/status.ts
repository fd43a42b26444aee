import type { Command } from 'commander';
import { findWorkload } from '../cluster/find.ts';
import { ownerKey, podsOf, replicasIfAllowed } from '../cluster/pods.ts';
import { labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { examples, NAME_ARGUMENT, outputOption } from '../options.ts';
import { jobLines, reportJob } from '../report/job.ts';
import { warnOfNewerRecord } from '../report/record.ts';
import { reportShuffle, shuffleLines } from '../report/shuffle.ts';
import type { DataFormat } from '../terminal/data.ts';

const EXAMPLES = examples(
  ['status mnist', "See a job's replicas, and what ended each attempt"],
  ['status rss/shuffle', "See a shuffle service's servers and drains"],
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
      const workload = await findWorkload(context, words);
      const owner = ownerKey(workload);
      const replicas = (await replicasIfAllowed(context, podsOf(workload)))?.filter(
        (each) => each.owner === owner,
      );
      const report =
        workload.type === 'job' ? reportJob(workload, replicas) : reportShuffle(workload, replicas);
      const settings = { now: context.now(), width: output.width };
      if (options.output) output.data(report, options.output);
      else output.print('history' in report ? jobLines(report, settings) : shuffleLines(report, settings));
      if (report.damage)
        output.warn(`${labelOf(workload)}: ${report.damage}, so its history cannot be shown`);
      warnOfNewerRecord(output, workload);
    });
}
