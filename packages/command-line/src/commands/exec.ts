import { type Command, Option } from 'commander';
import { splitAtDashes } from '../argv.ts';
import { currentReplicas, listReplicas, podsOf } from '../cluster/pods.ts';
import { replicaOfRank, workerTypeOf } from '../cluster/ranks.ts';
import { nameOf, replicaFilter, type ReplicaRef, replicaTypesOf } from '../cluster/replica-filter.ts';
import { chooseContainer, type Replica } from '../cluster/replica.ts';
import { findTarget } from '../cluster/target.ts';
import { argumentsOf, labelOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { atLeast, examples, NAME_ARGUMENT } from '../options.ts';
import { stateOf } from '../report/state.ts';

const EXAMPLES = examples(
  ['exec mnist -- nvidia-smi', 'Run a command in the master, the launcher or rank 0'],
  ['exec mnist --rank 3 -- py-spy dump --pid 1', 'See where rank 3 hangs'],
  ['exec mnist --type ps --index 1 -it -- bash', 'Open a shell in a parameter server'],
);

interface ExecFlags {
  readonly rank?: number;
  readonly type?: string;
  readonly index?: number;
  readonly container?: string;
  readonly stdin?: boolean;
  readonly tty?: boolean;
}

export function addExecCommand(program: Command, context: Context): void {
  program
    .command('exec')
    .description('run a command in one replica, through kubectl exec')
    .usage('[options] <name...> -- <command...>')
    .argument(...NAME_ARGUMENT)
    .addOption(
      new Option(
        '--rank <number>',
        'the replica with this rank: the chief or master is 0, and workers follow',
      )
        .argParser(atLeast(0))
        .conflicts(['type', 'index']),
    )
    .option('--type <type>', "a replica of this type; worker, or a TrainJob's node, if only --index is given")
    .option(
      '--index <number>',
      'the replica of its type with this index; 0 if only --type is given',
      atLeast(0),
    )
    .option('-c, --container <name>', 'this container instead of the main one')
    .option('-i, --stdin', 'pass standard input to the command')
    .option('-t, --tty', 'standard input is a terminal')
    .addHelpText('after', EXAMPLES)
    .action(async (operands: string[], flags: ExecFlags) => {
      // Commander drops the `--`, and gives the name and the command as one list.
      const command = splitAtDashes(context.host.argv)[1].slice(1);
      if (command.length === 0 || command.length >= operands.length)
        throw new CommandError("give a name and then a command after --, as in 'exec mnist -- nvidia-smi'");
      const { runKubectl } = context.host;
      if (!runKubectl) throw new CommandError('exec needs kubectl, which this program cannot start');

      const { workload, pod } = await findTarget(context, operands.slice(0, -command.length));
      if (pod && (flags.rank ?? flags.type ?? flags.index) !== undefined)
        throw new CommandError(
          `pod/${pod.name} is one replica already; leave out --rank, --type and --index`,
        );
      const replica = await findPod(context, workload, pod ?? wantedReplica(workload, flags));
      context.exitCode = await runKubectl([
        'exec',
        replica.metadata.name,
        `--container=${runningContainer(workload, replica, flags.container)}`,
        ...connectionFlags(context),
        ...(flags.stdin ? ['--stdin'] : []),
        ...(flags.tty ? ['--tty'] : []),
        '--',
        ...command,
      ]);
    });
}

function wantedReplica(workload: Workload, { rank, type, index }: ExecFlags): ReplicaRef {
  if (rank !== undefined) return replicaOfRank(workload, rank);
  if (workload.type === 'shuffle') return { type: type ?? 'server', index: index ?? 0 };
  if (type !== undefined || index !== undefined)
    return { type: type ?? workerTypeOf(workload), index: index ?? 0 };
  if (replicaTypesOf(workload).includes('launcher')) return { type: 'launcher', index: 0 };
  return replicaOfRank(workload, 0);
}

async function findPod(
  context: Context,
  workload: Workload,
  wanted: ReplicaRef & { readonly name?: string },
): Promise<Replica> {
  const filter = replicaFilter(workload, { type: wanted.type, index: new Set([wanted.index]) });
  const pods = filter(currentReplicas(workload, await listReplicas(context, podsOf(workload)))).filter(
    ({ metadata }) => (wanted.name ?? metadata.name) === metadata.name,
  );
  // A coordinator has two pods while its Deployment replaces it.
  const found = pods.find(({ isReady }) => isReady) ?? pods[0];
  if (found) return found;
  throw new CommandError(
    `${labelOf(workload)} is ${stateOf(workload)} and has no ${wanted.name ? `current pod ${wanted.name}` : `pod for ${nameOf(wanted)}`}`,
    ExitCode.notFound,
  );
}

function runningContainer(workload: Workload, replica: Replica, asked: string | undefined): string {
  const { metadata, containers, state } = replica;
  const found = chooseContainer(
    replica,
    asked,
    workload.type === 'job' ? workload.kind.mainContainer : undefined,
  );
  if (!found) {
    const names = containers.map(({ name }) => name).join(', ');
    throw new CommandError(`no container named '${asked}' (the containers are ${names})`);
  }
  if (found.isRunning) return found.name;
  throw new CommandError(
    `the container ${found.name} of pod/${metadata.name} is not running (${state}); run 'kubectl muster why ${argumentsOf(workload)}'`,
  );
}

/** Each value is joined to its flag with `=`, so that kubectl cannot take it for another flag. */
function connectionFlags({ options, namespace }: Context): string[] {
  const { kubeconfig, context, as, asUid, asGroup = [] } = options;
  return [
    ...Object.entries({ namespace, kubeconfig, context, as, 'as-uid': asUid }),
    ...asGroup.map((group) => ['as-group', group]),
  ].flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
}
