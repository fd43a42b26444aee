import { Command, Option } from 'commander';
import { CONDITION_KINDS } from '../conditions/all.ts';
import { ETCD_RESTORE } from '../conditions/etcd-restore.ts';
import { Coverage } from '../coverage.ts';
import { between, MAX_SEED } from '../options.ts';
import { JOB_ANNOTATIONS } from '../training/random-job.ts';
import type { Focus } from './run-workload.ts';
import { type SafeguardRemoval, SAFEGUARDS } from './safeguards.ts';
import { SCENARIOS } from './scenarios.ts';
import { simulate } from './simulate.ts';

type Name = keyof typeof SCENARIOS;

interface Options {
  readonly seeds: number;
  readonly from: number;
  readonly seed?: number;
  readonly only?: Name;
  readonly condition?: string;
  readonly annotation?: string;
  readonly without?: keyof typeof SAFEGUARDS;
  readonly failures: number;
}

/** By the name that needs no quotes in a shell. */
const FOCUSES = new Map<string, Focus>(
  [...CONDITION_KINDS, ETCD_RESTORE].map((kind) => [kind.toLowerCase().replaceAll(' ', '-'), kind as Focus]),
);

const options = new Command('npm run simulate --')
  .description(
    'Runs the controllers against an API server in memory, with a virtual clock and seeded faults.',
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .option('--seeds <count>', 'how many seeds each controller gets', between(1, 10_000_000), 200)
  .option('--from <seed>', 'the first of them', between(0, MAX_SEED), 1)
  .addOption(
    new Option('--seed <seed>', 'replay this one, and print its trace')
      .argParser(between(0, MAX_SEED))
      .conflicts(['seeds', 'from']),
  )
  .addOption(new Option('--only <controller>', 'run just this').choices(Object.keys(SCENARIOS)))
  .addOption(
    new Option('--condition <name>', 'give every seed this one, and let it last').choices([
      ...FOCUSES.keys(),
    ]),
  )
  .addOption(new Option('--annotation <key>', 'submit every job with this one').choices(JOB_ANNOTATIONS))
  .addOption(
    new Option('--without <safeguard>', 'disable this, to see the run fail').choices(Object.keys(SAFEGUARDS)),
  )
  .option('--failures <count>', 'stop a controller after this many failed seeds', between(1, 10_000_000), 1)
  .parse()
  .opts<Options>();

const { seed: replayed, only, condition, annotation, without } = options;
const focus = FOCUSES.get(condition ?? '');
const sameOptions = Object.entries({ condition, annotation, without })
  .map(([name, value]) => (value ? ` --${name} ${value}` : ''))
  .join('');
const removal: SafeguardRemoval | undefined = without && SAFEGUARDS[without];
const [first, count] = replayed === undefined ? [options.from, options.seeds] : [replayed, 1];
const trace = replayed === undefined ? undefined : console.log;
removal?.prepare?.();
// Node's own `AbortSignal.any` keeps its signal alive while it has listeners. A killed process never removes those, so
// each would stay in memory.
AbortSignal.any = (sources) => {
  const joined = new AbortController();
  for (const source of sources) {
    if (source.aborted) joined.abort(source.reason);
    else source.addEventListener('abort', () => joined.abort(source.reason), { once: true });
  }
  return joined.signal;
};
// Most errors here are injected, and their stacks are costly.
if (!trace) Error.stackTraceLimit = 0;

for (const name of only ? [only] : (Object.keys(SCENARIOS) as Name[])) {
  const coverage = new Coverage();
  const cpu = process.cpuUsage();
  let [ran, failed] = [0, 0];
  for (; ran < count && failed < options.failures; ran++) {
    const seed = first + ran;
    if (ran > 0 && ran % 250 === 0) console.error(`${name}: ${ran} of ${count} seeds have run`);
    const violation = await simulate(SCENARIOS[name], seed, {
      removal,
      focus,
      annotation,
      trace,
      count: coverage.add,
    });
    if (!violation) continue;
    failed += 1;
    process.exitCode = 1;
    console.log(`${name}, seed ${seed}, breaks "${violation.rule}": ${violation.detail}`);
    console.log(`  npm run simulate -- --only ${name} --seed ${seed}${sameOptions}`);
  }
  const { user, system } = process.cpuUsage(cpu);
  const cost = `${((user + system) / 1000 / ran).toFixed(0)} ms of CPU each`;
  console.log(`${name}: ${ran - failed} of ${ran} seeds passed, ${cost}${trace ? '' : `\n${coverage}`}`);
}
