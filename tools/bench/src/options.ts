import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { PARTS } from './parts.ts';
import { CHURN_MINUTES } from './scenarios/churn.ts';
import { FULL_SIZE, type Settings } from './scenarios/scenario.ts';

export interface Options extends Settings {
  readonly only?: readonly string[];
  readonly json?: string;
  readonly chart?: string;
}

/** Throws `CommanderError` after printing the help, or one line about a bad argument. */
export function parseOptions(args: readonly string[], cwd: string): Options {
  const output = (file: string) => writable(resolve(cwd, file));
  return new Command('npm run bench --')
    .description(
      'Measures the operator against upstream and a bare client, and the webhook against a bare handler.',
    )
    .exitOverride()
    .showSuggestionAfterError(false)
    .addOption(new Option('--only <parts...>', 'run just these').choices(PARTS.map(({ name }) => name)))
    .addOption(
      new Option('--upstream <file>', 'a training-operator 1.9 binary to compare with')
        .env('TRAINING_OPERATOR_BINARY')
        .argParser((file) => executable(resolve(cwd, file))),
    )
    .addOption(
      new Option(
        '--upstream-source <directory>',
        'a checkout of training-operator 1.9, for its RBAC manifests',
      )
        .env('TRAINING_OPERATOR_SOURCE')
        .argParser((directory) => resolve(cwd, directory)),
    )
    .addOption(
      new Option('--mpi-operator <file>', 'an mpi-operator 0.8 binary to compare with')
        .env('MPI_OPERATOR_BINARY')
        .argParser((file) => executable(resolve(cwd, file))),
    )
    .addOption(
      new Option('--jobset <file>', 'a JobSet 0.12 controller to compare with')
        .env('JOBSET_BINARY')
        .argParser((file) => executable(resolve(cwd, file))),
    )
    .addOption(
      new Option('--jobset-source <directory>', 'a checkout of JobSet 0.12, for its CRD and webhooks')
        .env('JOBSET_SOURCE')
        .argParser((directory) => resolve(cwd, directory)),
    )
    .addOption(
      new Option('--trainer <file>', 'a Kubeflow Trainer 2.3 controller to compare with')
        .env('TRAINER_BINARY')
        .argParser((file) => executable(resolve(cwd, file))),
    )
    .addOption(
      new Option('--trainer-source <directory>', 'a checkout of Trainer 2.3, for its CRDs and webhooks')
        .env('TRAINER_SOURCE')
        .argParser((directory) => resolve(cwd, directory)),
    )
    .option('--rounds <count>', 'how often each contender runs', between(1, 100), 5)
    .option(
      '--long-rounds <count>',
      'in the recovery scenarios, how many rounds go on to the fifth failure',
      between(0, 100),
      1,
    )
    .option(
      '--replicas <count>',
      'the size of the large job, which the other sizes follow',
      between(2, 10_000),
      FULL_SIZE,
    )
    .option('--minutes <count>', 'the length of the churn', between(1, 1440), CHURN_MINUTES)
    .option('--json <file>', 'also write the report there, with every sample', output)
    .option('--chart <file>', 'also draw it there, as SVG', output)
    .option(
      '--profile <directory>',
      "in mpi-job, trainjob and the production scenarios, also write the operator's CPU profile there",
      (directory) => writableDirectory(resolve(cwd, directory)),
    )
    .action(({ jobset, jobsetSource, trainer, trainerSource }: Options, command: Command) => {
      if (jobset !== undefined && jobsetSource === undefined)
        command.error(
          'error: --jobset needs --jobset-source (or JOBSET_SOURCE), a checkout of the same version',
        );
      if (trainer !== undefined && (trainerSource === undefined || jobset === undefined))
        command.error(
          'error: --trainer needs --trainer-source (or TRAINER_SOURCE), a checkout of the same version, and --jobset',
        );
    })
    .parse(args, { from: 'user' })
    .opts<Options>();
}

function executable(file: string): string {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found?.isFile() && found.mode & 0o111) return file;
  throw new InvalidArgumentError('Name a program that you can run.');
}

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** Checked now, rather than after minutes of measuring. */
function writable(file: string): string {
  try {
    const existing = statSync(file, { throwIfNoEntry: false });
    accessSync(existing ? file : dirname(file), constants.W_OK);
    if (!existing?.isDirectory()) return file;
  } catch {
    // Whatever the cause, the message below says what to do.
  }
  throw new InvalidArgumentError('Name a file that you can write, in a directory that exists.');
}

function writableDirectory(directory: string): string {
  try {
    mkdirSync(directory, { recursive: true });
    accessSync(directory, constants.W_OK);
    return directory;
  } catch {
    throw new InvalidArgumentError('Name a directory that you can write to, or create.');
  }
}
