import { readShuffleAnnotations, ShuffleAnnotation } from '@muster/crd-schema';
import { Command, InvalidArgumentError, Option } from 'commander';
import { between, MAX_SEED } from '../options.ts';
import { RELEASES } from '../shuffle/uniffle-replies.ts';
import { type FleetOptions, upgradeFleet } from './upgrade-fleet.ts';

const annotation = (key: string) => (text: string) => {
  const [problem] = readShuffleAnnotations({ [key]: text }).problems;
  if (problem) throw new InvalidArgumentError(`It ${problem.message}.`);
  return text;
};

const options = new Command('npm run simulate:fleet --')
  .description(
    'Upgrades a busy fleet of shuffle servers in memory, on a virtual clock, and says how long that took.',
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .option('--servers <count>', 'the size of the fleet', between(1, 2000), 400)
  .option(
    '--max-draining <limit>',
    ShuffleAnnotation.maxDraining,
    annotation(ShuffleAnnotation.maxDraining),
    '1',
  )
  .option(
    '--order <order>',
    ShuffleAnnotation.drainOrder,
    annotation(ShuffleAnnotation.drainOrder),
    'ordinal',
  )
  .addOption(new Option('--release <version>', 'of Uniffle').choices(RELEASES).default('0.10'))
  .option('--minutes <count>', 'stop after this much of the upgrade', between(1, 1_000_000), 1_000_000)
  .option('--load <percent>', 'how often applications arrive, against the usual rate', between(0, 1000), 100)
  .option('--seed <seed>', 'decides which applications arrive', between(0, MAX_SEED), 1)
  .parse()
  .opts<FleetOptions>();

const result = await upgradeFleet(options);
const { isFinished, hours, violation } = result;
console.log(
  [
    `${isFinished ? 'Finished' : 'Stopped'} after ${hours.toFixed(1)} hours`,
    `Shuffle servers drained: ${result.drained} of ${options.servers}`,
    `Shuffle servers whose drain was postponed: ${result.postponed}`,
    `Most out of service at once: ${result.mostOutOfService}`,
    `Requests a minute to the API server: ${result.apiRequestsPerMinute.toFixed(1)}`,
    `Requests a minute to Uniffle's pods: ${result.podRequestsPerMinute.toFixed(1)}`,
    ...(violation ? [`It breaks "${violation.rule}": ${violation.detail}`] : []),
  ].join('\n'),
);
process.exitCode = violation ? 1 : 0;
