import { Command, InvalidArgumentError, Option } from 'commander';
import { ExitCode } from './exit-code.ts';
import { recovery } from './recovery/recovery.ts';
import { shuffle, type ShuffleOptions } from './shuffle/shuffle.ts';
import { supervise } from './supervise.ts';
import { train, type TrainOptions } from './train.ts';

// An unset shell variable must not come to mean "whichever context is current".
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
  .argument('[manifest]', 'a YAML or JSON file with a kubeflow.org/v1 job (default: the PyTorch example)')
  .option('--keep', 'stay up after the job ends, until Ctrl-C, and show how to use kubectl')
  .option(
    '--context <name>',
    'use this context of your kubeconfig instead of starting a cluster',
    contextName,
  )
  .addOption(
    new Option('--control-plane', 'only make the pods and Services; run no container').conflicts('context'),
  )
  .action((file: string | undefined, options: TrainOptions) => supervise((run) => train(file, options, run)));

program
  .command('shuffle')
  .description(
    'Upgrades a shuffle service while an application holds data on it. UNIFFLE_HOME runs real Uniffle.',
  )
  .configureHelp({ showGlobalOptions: true })
  .action((_: unknown, command: Command) => {
    const options = command.optsWithGlobals<ShuffleOptions & TrainOptions>();
    if (options.context !== undefined)
      command.error('error: shuffle runs only on a cluster of its own; leave out --context');
    return supervise((run) => shuffle(options, run));
  });

program
  .command('recovery')
  .description('Kills one rank of a PyTorch job, which restarts as a whole and resumes from its checkpoint.')
  .configureHelp({ showGlobalOptions: true })
  .action((_: unknown, command: Command) => {
    const options = command.optsWithGlobals<TrainOptions>();
    if (options.context !== undefined)
      command.error('error: recovery runs only on a cluster of its own; leave out --context');
    return supervise((run) => recovery(options, run));
  });

await program.parseAsync();
