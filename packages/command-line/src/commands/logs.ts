import { MAX_REPLICAS, parseRanges } from '@muster/crd-schema';
import { hasLauncherJob } from '@muster/diagnosis';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { belongsTo, earlierLaunchers, listReplicas, podsOf } from '../cluster/pods.ts';
import { replicaOfRank } from '../cluster/ranks.ts';
import { replicaFilter } from '../cluster/replica-filter.ts';
import type { Replica } from '../cluster/replica.ts';
import { argumentsOf, labelOf, trainJobOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { AttemptLogs } from '../logs/attempt.ts';
import { follow, type FollowOptions } from '../logs/follow.ts';
import { previousLauncher } from '../logs/launcher-pods.ts';
import { LogMerger, type LogMergerOptions } from '../logs/merger.ts';
import { LogReader, type LogReaderOptions } from '../logs/reader.ts';
import { findTarget, type Target } from '../cluster/target.ts';
import { atLeast, duration, examples } from '../options.ts';
import { stateOf } from '../report/state.ts';
import { styled } from '../terminal/line.ts';
import { oneLine, someOf } from '../terminal/text.ts';

const EXAMPLES = examples(
  ['logs mnist', "Read all replicas' logs, in order of time"],
  ['logs mnist -f --tail 10', 'Follow them through restarts, until the job ends'],
  ['logs mnist --type worker --index 0-3,7', 'Read only five workers'],
  ['logs llama --type model-initializer', 'Read one step of a TrainJob'],
  ['logs mnist-worker-3', "Read one pod's log"],
  ['logs mnist --attempt 1', 'Read how the first attempt ended, after its pods are gone'],
  ['logs mnist --previous', 'Read what containers wrote before they last restarted'],
);

interface LogsOptions extends LogMergerOptions {
  readonly follow?: boolean;
  readonly type?: string;
  readonly index?: ReadonlySet<number>;
  readonly rank?: number;
  readonly container?: string;
  readonly previous?: boolean;
  readonly attempt?: number;
  readonly since?: number;
  readonly tail?: number;
  readonly maxLogRequests: number;
}

type OtherSources = Pick<LogReaderOptions, 'previousPod' | 'replaceLost'>;

export function addLogsCommand(program: Command, context: Context): void {
  program
    .command('logs')
    .description("print all replicas' logs, merged by time")
    .argument('<name...>', "NAME, KIND/NAME or KIND NAME, or a pod's name")
    .option('-f, --follow', 'go on until the job ends, also with pods that come later')
    .option('--type <types>', 'only these replica types, such as worker or master,worker')
    .option('--index <ranges>', 'only these indexes, such as 0-3,7', indexes)
    .addOption(
      new Option('--rank <number>', 'only the replica with this rank, as in exec')
        .argParser(atLeast(0))
        .conflicts(['type', 'index']),
    )
    .option('-c, --container <name>', 'this container instead of the main one')
    .addOption(
      new Option('-p, --previous', "each container's run before its last restart").conflicts('follow'),
    )
    .addOption(
      new Option('--attempt <number>', 'the log of this attempt, even if its pods are gone; the first is 1')
        .argParser(atLeast(1))
        .conflicts(['follow', 'previous']),
    )
    .option('--since <duration>', 'only lines newer than this, such as 5m', duration)
    .option('--tail <lines>', 'only the last lines of each replica; -1 is all', atLeast(-1))
    .option('--timestamps', "show each line's time")
    .option('--no-prefix', "leave out the replica's name")
    .option('--max-log-requests <count>', 'logs open at once', atLeast(1), 50)
    .addHelpText('after', EXAMPLES)
    .action(async (words: string[], options: LogsOptions) =>
      printLogs(context, await findTarget(context, words), options),
    );
}

async function printLogs(context: Context, target: Target, options: LogsOptions): Promise<void> {
  const { workload, pod } = target;
  const { attempt, rank } = options;
  if (pod && (options.type ?? options.index ?? rank) !== undefined)
    throw new CommandError(`pod/${pod.name} is one replica already; leave out --rank, --type and --index`);
  const one = rank === undefined ? pod : replicaOfRank(workload, rank);
  const filter = replicaFilter(workload, one ? { type: one.type, index: new Set([one.index]) } : options);
  const choose = (all: Iterable<Replica>): Replica[] =>
    filter([...all].filter((each) => belongsTo(workload, each) && (!pod || each.metadata.name === pod.name)));
  const merger = new LogMerger(context.output, { ...options, prefix: options.prefix && !pod });
  const kept =
    workload.type === 'job' ? new AttemptLogs(context, workload, { ...options, filter }) : undefined;
  const list = async (): Promise<Replica[]> => choose(await listReplicas(context, podsOf(workload)));

  if (attempt === undefined)
    return printLatest(context, target, await list(), options, { merger, choose, kept });
  if (!kept) throw new CommandError(`${labelOf(workload)} is a shuffle service, which has no attempts`);
  const mayHavePods =
    kept.mayHaveKeptPods(attempt) || kept.isInPods(attempt) || hasLauncherJob(workload.kind);
  const all = mayHavePods ? await list() : [];
  const reader = readerFor(context, workload, merger, options);
  const wrapped = all.filter((replica) => reader.containerOf(replica)?.instruction);
  const withPart = await reader.addAttempt(wrapped, (instruction) => kept.numberIn(instruction, attempt));
  const whole = kept.podsOf(attempt, all).filter((replica) => !reader.containerOf(replica)?.instruction);
  const live = [...withPart, ...whole];
  // When a job ends, some of its pods may be deleted while others stay, so both sources are merged.
  const hasKept =
    (live.length === 0 || attempt === kept.final || !kept.isInPods(attempt)) &&
    (await kept.addTo(merger, attempt, live));
  reader.reportProblems();
  if (whole.length > 0) return printPodLogs(context, workload, whole, options, { merger, choose });
  if (!hasKept && live.length === 0) throw await kept.missing(attempt);
  return merger.flush();
}

/** Prints the logs of the pods that stand for the replicas now. */
async function printLatest(
  context: Context,
  target: Target,
  all: readonly Replica[],
  options: LogsOptions,
  {
    merger,
    choose,
    kept,
  }: Pick<FollowOptions, 'merger' | 'choose'> & { readonly kept: AttemptLogs | undefined },
): Promise<void> {
  const { workload, pod } = target;
  if (all.length === 0 && (await explainNoPods(context, target, options, merger, kept)))
    return merger.flush();
  // A Job that runs out of retries deletes a pod that is still restarting, and the workers' logs would say nothing.
  const lacksLauncher = hasLauncherJob(workload.kind) && !all.some(({ type }) => type === 'launcher');
  if (lacksLauncher && all.length > 0 && !pod && !options.previous && kept?.final)
    await kept.addTo(merger, kept.final, all);

  const earlier = earlierLaunchers(all);
  const previousPod = options.previous ? previousLauncher(all) : undefined;
  const hidden = previousPod
    ? all.filter((each) => each.type === 'launcher' && each !== previousPod)
    : earlier;
  const isShown = ({ metadata }: Replica): boolean =>
    !hidden.some((each) => each.metadata.uid === metadata.uid);
  if (earlier.length > 0 && !previousPod) {
    const names = someOf(earlier.map(({ metadata }) => metadata.name).reverse(), 3);
    context.output.note(
      styled(
        'dim',
        oneLine(`Earlier launcher pods: ${names}. To read one, give its name, --attempt or --previous.`),
      ),
    );
  }
  return printPodLogs(context, workload, all.filter(isShown), options, {
    merger,
    choose: (replicas) => choose(replicas).filter(isShown),
    previousPod,
    replaceLost: async (lost) => kept?.replaceLost(merger, lost, all),
  });
}

/** Resolves to true if it added a finished job's kept logs to the merger, and to false if there are pods to wait for. */
async function explainNoPods(
  { output }: Context,
  { workload, pod }: Target,
  options: LogsOptions,
  merger: LogMerger,
  kept: AttemptLogs | undefined,
): Promise<boolean> {
  if (!pod && !options.previous && kept?.final && (await kept.addTo(merger, kept.final))) return true;
  const state = `${labelOf(workload)} is ${stateOf(workload)}`;
  const noPods = pod
    ? `${state}, and its pod ${pod.name} does not exist`
    : `${state} and has no ${options.type || options.index || options.rank !== undefined ? 'such ' : ''}pods`;
  if (options.follow) {
    output.note(noPods);
    return false;
  }
  // A TrainJob's state does not show that a step waits for another, that its runtime is missing, or that Trainer runs it.
  const why =
    trainJobOf(workload) && !kept?.final ? `; run 'kubectl muster why ${argumentsOf(workload)}'` : '';
  throw new CommandError(noPods + ((await kept?.hint()) || why), ExitCode.notFound);
}

async function printPodLogs(
  context: Context,
  workload: Workload,
  replicas: readonly Replica[],
  options: LogsOptions,
  { merger, choose, ...sources }: Pick<FollowOptions, 'merger' | 'choose'> & OtherSources,
): Promise<void> {
  const { container, previous, maxLogRequests: connections } = options;
  const reader = readerFor(context, workload, merger, options, sources);
  if (replicas.length > 0 && !replicas.some((replica) => reader.containerOf(replica))) {
    const names = new Set(replicas.flatMap(({ containers }) => containers.map(({ name }) => name)));
    throw new CommandError(`no container named '${container}' (the containers are ${[...names].join(', ')})`);
  }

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

function readerFor(
  context: Context,
  workload: Workload,
  merger: LogMerger,
  { container, previous, since, tail, maxLogRequests }: LogsOptions,
  sources: OtherSources = {},
): LogReader {
  return new LogReader(context, merger, {
    ...sources,
    container,
    previous,
    sinceSeconds: since ? Math.ceil(since / 1000) : undefined,
    tailLines: tail === -1 ? undefined : tail,
    mainContainer: workload.type === 'job' ? workload.kind.mainContainer : undefined,
    connections: maxLogRequests,
  });
}

function indexes(text: string): Set<number> {
  const parsed = parseRanges(text, MAX_REPLICAS, MAX_REPLICAS);
  if (!parsed)
    throw new InvalidArgumentError(`Write ascending indexes below ${MAX_REPLICAS}, such as 0-3,7.`);
  return parsed;
}
