import { applyDefaults, MAX_REPLICAS, parseRanges } from '@muster/crd-schema';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { findWorkload } from '../cluster/find.ts';
import { listReplicas, ownerKey, podsOf } from '../cluster/pods.ts';
import type { Replica } from '../cluster/replica.ts';
import { labelOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { follow } from '../logs/follow.ts';
import { LogMerger, type LogMergerOptions } from '../logs/merger.ts';
import { LogReader } from '../logs/reader.ts';
import { duration, examples, NAME_ARGUMENT } from '../options.ts';
import { stateOf } from '../report/state.ts';
import { someOf } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['logs mnist', "Read all replicas' logs, in order of time"],
  ['logs mnist -f --tail 10', 'Follow them through restarts, until the job ends'],
  ['logs mnist --type worker --index 0-3,7', 'Read only five workers'],
  ['logs mnist --previous', 'Read what containers wrote before they last restarted'],
);

interface LogsOptions extends LogMergerOptions {
  readonly follow?: boolean;
  readonly type?: string;
  readonly index?: ReadonlySet<number>;
  readonly container?: string;
  readonly previous?: boolean;
  readonly since?: number;
  readonly tail?: number;
  readonly maxLogRequests: number;
}

export function addLogsCommand(program: Command, context: Context): void {
  program
    .command('logs')
    .description("print all replicas' logs, merged by time")
    .argument(...NAME_ARGUMENT)
    .option('-f, --follow', 'go on until the job ends, also with pods that come later')
    .option('--type <types>', 'only these replica types, such as worker or master,worker')
    .option('--index <ranges>', 'only these indexes, such as 0-3,7', indexes)
    .option('-c, --container <name>', 'this container instead of the main one')
    .addOption(
      new Option('-p, --previous', "each container's run before its last restart").conflicts('follow'),
    )
    .option('--since <duration>', 'only lines newer than this, such as 5m', duration)
    .option('--tail <lines>', 'only the last lines of each replica; -1 is all', atLeast(-1))
    .option('--timestamps', "show each line's time")
    .option('--no-prefix', "leave out the replica's name")
    .option('--max-log-requests <count>', 'logs open at once', atLeast(1), 50)
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], options: LogsOptions) =>
      printLogs(context, await findWorkload(context, words), options),
    );
}

async function printLogs(context: Context, workload: Workload, options: LogsOptions): Promise<void> {
  const { container, previous, since, tail, maxLogRequests: connections } = options;
  const choose = replicaSelector(workload, options);
  const merger = new LogMerger(context.output, options);
  const reader = new LogReader(context, merger, {
    container,
    previous,
    sinceSeconds: since ? Math.ceil(since / 1000) : undefined,
    tailLines: tail === -1 ? undefined : tail,
    mainContainer: workload.type === 'job' ? workload.kind.mainContainer : undefined,
    connections,
  });
  const replicas = choose(await listReplicas(context, podsOf(workload)));
  if (replicas.length > 0 && !replicas.some((replica) => reader.containerOf(replica))) {
    const names = new Set(replicas.flatMap(({ containers }) => containers.map(({ name }) => name)));
    throw new CommandError(`no container named '${container}' (the containers are ${[...names].join(', ')})`);
  }
  const noPods = `${labelOf(workload)} is ${stateOf(workload)} and has no ${options.type || options.index ? 'such ' : ''}pods`;
  if (replicas.length === 0 && !options.follow) throw new CommandError(noPods, ExitCode.notFound);
  if (replicas.length === 0) context.output.note(noPods);

  const withoutLog = replicas.filter((replica) => !reader.mayHaveMore(replica));
  await reader.catchUp(replicas);
  if (options.follow) {
    // Following retries the logs that could not be read, so that is not yet a failure.
    context.exitCode = ExitCode.ok;
    await follow(context, workload, { reader, merger, connections, choose });
  } else if (withoutLog.length > 0) {
    const names = withoutLog.map(({ type, index, state }) => `${type}-${index} (${state})`);
    context.output.warn(`no ${previous ? 'earlier log' : 'log yet'} from ${someOf(names, 3)}`);
  }
}

/**
 * Returns a function that picks the replicas asked for. They are sorted by replica type in the kind's order, so that
 * the master is followed even when not all can be.
 */
function replicaSelector(
  workload: Workload,
  options: LogsOptions,
): (replicas: Iterable<Replica>) => Replica[] {
  const types =
    workload.type === 'job'
      ? applyDefaults(workload.kind, workload.object).groups.map(({ type }) => type.toLowerCase())
      : ['coordinator', 'server'];
  const wanted = options.type?.toLowerCase().split(',');
  const unknown = wanted?.find((type) => !types.includes(type));
  if (unknown !== undefined) {
    throw new CommandError(
      `${labelOf(workload)} has no replica type '${unknown}' (its types are ${types.join(', ')})`,
    );
  }
  const key = ownerKey(workload);
  return (replicas) =>
    [...replicas]
      .filter(
        ({ owner, type, index }) =>
          owner === key && (wanted?.includes(type) ?? true) && (options.index?.has(index) ?? true),
      )
      .sort((a, b) => types.indexOf(a.type) - types.indexOf(b.type) || a.index - b.index);
}

function indexes(text: string): Set<number> {
  const parsed = parseRanges(text, MAX_REPLICAS, MAX_REPLICAS);
  if (!parsed)
    throw new InvalidArgumentError(`Write ascending indexes below ${MAX_REPLICAS}, such as 0-3,7.`);
  return parsed;
}

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^-?\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Write a whole number, ${least} or more.`);
  };
}
