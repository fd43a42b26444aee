import { Command, InvalidArgumentError, Option } from 'commander';
import { type ChartDemoOptions, tryChart } from './chart.ts';
import { ExitCode } from './exit-code.ts';
import { recovery } from './recovery/recovery.ts';
import { shuffle, type ShuffleOptions } from './shuffle/shuffle.ts';
import { runWithCleanup } from './run-with-cleanup.ts';
import { train, type TrainOptions } from './train.ts';

// An empty name, as from an unset shell variable, must not select the kubeconfig's current context.
function contextName(name: string): string {
  if (name === '' || name.startsWith('-'))
    throw new InvalidArgumentError('Name a context of your kubeconfig.');
  return name;
}

const program = new Command('npm start --')
  .description(
    'Runs a training job on a cluster that it starts on this machine, and shows its state and logs.',
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : ExitCode.refused))
  .argument('[manifest]', 'a YAML or JSON file with a training job (default: the PyTorch example)')
  .option('--keep', 'stay up after the job ends, until Ctrl-C, and show how to use kubectl')
  .option(
    '--context <name>',
    'use this context of your kubeconfig instead of starting a cluster',
    contextName,
  )
  .addOption(
    new Option('--control-plane', 'only make the pods and Services; run no container').conflicts('context'),
  )
  .action((file: string | undefined, options: TrainOptions) =>
    runWithCleanup((run) => train(file, options, run)),
  );

program
  .command('shuffle')
  .description(
    'Upgrades a shuffle service while an application holds data on it. UNIFFLE_HOME runs real Uniffle, and UNIFFLE_SPARK_CLIENT real Spark.',
  )
  .configureHelp({ showGlobalOptions: true })
  .action((_: unknown, command: Command) => {
    const options = command.optsWithGlobals<ShuffleOptions & TrainOptions>();
    if (options.context !== undefined)
      command.error('error: shuffle runs only on a cluster of its own; leave out --context');
    return runWithCleanup((run) => shuffle(options, run));
  });

program
  .command('recovery')
  .description('Kills one rank of a PyTorch job, which restarts as a whole and resumes from its checkpoint.')
  .configureHelp({ showGlobalOptions: true })
  .action((_: unknown, command: Command) => {
    const options = command.optsWithGlobals<TrainOptions>();
    if (options.context !== undefined)
      command.error('error: recovery runs only on a cluster of its own; leave out --context');
    return runWithCleanup((run) => recovery(options, run));
  });

program
  .command('chart')
  .description('Builds the images, installs the Helm chart on a local node, and stays up until Ctrl-C.')
  .option(
    '--image <names...>',
    'also provide the stand-ins for these images, such as python for the JAX example',
  )
  .action((options: ChartDemoOptions, command: Command) => {
    const { context, controlPlane } = command.optsWithGlobals<TrainOptions>();
    if (context !== undefined)
      command.error('error: chart runs only on a cluster of its own; for yours, see docs/tutorial.md');
    if (controlPlane) command.error("error: the chart's pods need a node; leave out --control-plane");
    return runWithCleanup((run) => tryChart(options, run));
  });

await program.parseAsync();
