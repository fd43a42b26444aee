import { accessSync, constants, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { FULL_SIZE } from './scenarios/large-job.ts';

const PARTS = ['large-job', 'webhook'] as const;

export interface Options {
  readonly only?: (typeof PARTS)[number];
  readonly rounds: number;
  readonly replicas: number;
  readonly json?: string;
}

/** Throws `CommanderError` after printing the help, or one line about a bad argument. */
export function parseOptions(args: readonly string[], cwd: string): Options {
  return new Command('npm run bench --')
    .description('Times the operator beside a bare client, and the webhook beside a bare HTTPS handler.')
    .exitOverride()
    .showSuggestionAfterError(false)
    .addOption(new Option('--only <part>', 'run just this').choices(PARTS))
    .option('--rounds <count>', 'how often each contender runs', between(1, 100), 5)
    .option('--replicas <count>', 'the size of the job', between(2, 10_000), FULL_SIZE)
    .option('--json <file>', 'also write the report there, with every sample', (file) =>
      writable(resolve(cwd, file)),
    )
    .parse(args, { from: 'user' })
    .opts<Options>();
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
    // Every cause has the same remedy.
  }
  throw new InvalidArgumentError('Name a file that you can write, in a directory that exists.');
}
