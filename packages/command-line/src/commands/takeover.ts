import {
  parseOldNames,
  type Part,
  PARTS,
  type PodComparison,
  planRollback,
  planTakeover,
  type Switch,
  TakeoverError,
} from '@muster/takeover';
import { type Command, Option } from 'commander';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { duration, examples, outputOption, repeated } from '../options.ts';
import { flagsFor, outcomeLines, reportLines, verdictLine } from '../report/takeover.ts';
import type { DataFormat } from '../terminal/data.ts';

const EXAMPLES = examples(
  ['takeover', 'See what Muster would write and restart, and change nothing'],
  ['takeover --apply', 'Stop the Go operators and start Muster'],
  ['takeover --rollback', 'Stop Muster and start the Go operators again'],
  ['takeover --apply --only mpi-operator', 'Replace mpi-operator, and leave the other operators running'],
);

interface TakeoverFlags {
  readonly apply?: boolean;
  readonly rollback?: boolean;
  readonly dryRun?: boolean;
  readonly force?: boolean;
  readonly release?: string;
  readonly only?: Part;
  readonly old?: string[];
  readonly timeout?: number;
  readonly output?: DataFormat;
}

export function addTakeoverCommand(program: Command, context: Context): void {
  program
    .command('takeover')
    .description('hand running jobs and shuffle services from the Go operators to Muster, or back')
    .addOption(
      new Option('--apply', 'take over; without this it is a dry run').conflicts(['rollback', 'dryRun']),
    )
    .option('--rollback', 'undo a takeover')
    .option('--dry-run', 'with --rollback, only say what it would do')
    .option('--force', 'go on in spite of the risks that are listed')
    .option('--release <name>', "Muster's Helm release, if there are several")
    .addOption(
      new Option('--only <operators>', 'which Go operators to switch, if there are both').choices(PARTS),
    )
    .addOption(
      new Option('--old <program=namespace/name>', "a Go program's Deployment, if it is not found")
        .argParser(repeated)
        .conflicts('rollback'),
    )
    .option('--timeout <duration>', 'give up one wait after this long (default: 10m)', duration)
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async (flags: TakeoverFlags) => {
      const { output } = context;
      const old = parseOldNames(flags.old ?? []);
      const which = {
        namespace: context.options.namespace || undefined,
        release: flags.release || undefined,
        only: flags.only,
      };
      const planned = await (flags.rollback
        ? planRollback(context.client, which)
        : planTakeover(context.client, { ...which, ...old }));
      const { report } = planned;
      const isDryRun = !flags.apply && (!flags.rollback || flags.dryRun === true);
      if (!flags.output) output.print(reportLines(report, isDryRun));

      if (isDryRun) {
        if (report.findings.some(({ severity }) => severity !== 'warning'))
          context.exitCode = ExitCode.failed;
        return flags.output
          ? output.data(report, flags.output)
          : output.print([verdictLine(report, flags.only)]);
      }
      let outcome: PodComparison | undefined;
      try {
        outcome = await perform(context, planned, flags);
      } finally {
        if (flags.output) output.data({ ...report, outcome }, flags.output);
      }
      if (outcome.lost.length > 0) context.exitCode = ExitCode.failed;
      if (!flags.output) output.print(outcomeLines(report, outcome));
    });
}

async function perform(
  context: Context,
  planned: Switch,
  { force, timeout, only }: TakeoverFlags,
): Promise<PodComparison> {
  const { output, signal } = context;
  const { steps, direction } = planned.report;
  let begun = 0;
  try {
    return await planned.perform({
      force,
      timeoutMs: timeout,
      signal,
      onStep: (description) => output.note(`[${++begun}/${steps.length}] ${description}`),
      onWait: (what) => output.progress(`waiting for ${what}`),
    });
  } catch (error) {
    if (begun === 0) throw error;
    const back = flagsFor(direction === 'takeover' ? 'rollback' : 'takeover', only);
    throw new CommandError(
      `${(error as Error).message}. The ${direction} is unfinished: run this again to go on, or go back with ${back}`,
      error instanceof TakeoverError && error.reason === 'timedOut' ? ExitCode.timedOut : ExitCode.error,
    );
  }
}
