import { type Controller, ManualClock, sleep } from '@muster/controller-runtime';
import { describeChange } from '../env/describe-change.ts';
import type { TestEnv, Violation, Workload } from '../env/env.ts';
import { FAULTS, inject, MAX_FAULT_MS, type OperatorDeployment } from '../env/faults.ts';
import { collectGarbage } from '../env/garbage-collector.ts';
import { History } from '../env/history.ts';
import { Random } from '../env/random.ts';
import { settle } from '../env/settle.ts';
import { ApiServer } from './api-server.ts';
import { MemoryNetwork } from './network.ts';
import { SimulatedReplica } from './replica.ts';
import type { SafeguardRemoval } from './safeguards.ts';

/** Sets up one controller and its workload. */
export type Scenario = (
  env: TestEnv,
  api: ApiServer,
) => {
  readonly workload: Workload;
  readonly controllers: () => readonly Controller[];
  readonly watched: OperatorDeployment['watched'];
};

export interface SimulationOptions {
  readonly removal?: SafeguardRemoval | undefined;
  readonly trace?: ((line: string) => void) | undefined;
  readonly count: (what: string) => void;
}

/**
 * How long faults go on. Most races need only a few seconds, and short seeds are cheap. The longest outlasts several
 * Leases.
 */
const FAULT_PERIODS_MS = [8000, 8000, 15_000, 15_000, 45_000] as const;
/** A job that has failed again and again rightly waits up to five minutes before its next attempt. */
const SETTLE_LIMITS = { limitMs: 6 * 60_000, quietMs: MAX_FAULT_MS };
const LEASE = { namespace: 'operators', name: 'leader' };

/** Runs one seed, and resolves to the first violation. It replaces `Math.random`, so run one at a time. */
export async function simulate(
  scenario: Scenario,
  seed: number,
  settings: SimulationOptions,
): Promise<Violation | undefined> {
  const { removal = {}, trace, count } = settings;
  const random = new Random(seed);
  const clock = new ManualClock();
  const api = new ApiServer(clock);
  let violation: Violation | undefined;
  const env: TestEnv = {
    client: api.client('admin'),
    history: new History(api.cluster),
    network: new MemoryNetwork(clock, random),
    clock,
    random,
    count,
    note: (text) =>
      violation ? undefined : trace?.(`${(clock.elapsed() / 1000).toFixed(3).padStart(8)} ${text}`),
    violated: (rule, detail) => void (violation ??= { rule, detail }),
  };
  if (trace)
    env.history.follow((change) => [describeChange(change)].forEach((line) => line && env.note(line)));
  // The runtime adds jitter to its waits with `Math.random`, and a replay needs the same jitter.
  Math.random = random.fraction;

  collectGarbage(env, api.client('system:kube-controller-manager'), () => random.duration(10, 5000));
  const { workload, controllers, watched } = scenario(env, api);
  const options = {
    env,
    api,
    lease: LEASE,
    maxLatencyMs: random.pick([5, 50, 400]),
    controllers: () => controllers().map((each) => removal.alterController?.(each) ?? each),
    alterClient: removal.alterClient ?? ((client) => client),
  } satisfies ConstructorParameters<typeof SimulatedReplica>[1];
  const replicas = [new SimulatedReplica('a', options), new SimulatedReplica('b', options)] as const;

  let isOver = false;
  const finished = runWorkload(env, workload, { replicas, lease: LEASE, watched });
  const end = (): void => void (isOver = true);
  finished.then(end, end);
  while (!isOver && !violation) await clock.advance(1000);
  for (const replica of replicas) replica.end('SIGKILL');
  if (!violation) await finished;
  return violation;
}

async function runWorkload(env: TestEnv, workload: Workload, deployment: OperatorDeployment): Promise<void> {
  const { clock, random } = env;
  const faults = random.skew(FAULTS);
  const [faultGapMs, changeGapMs] = [random.pick([4000, 10_000]), random.pick([3000, 10_000])];
  const faultPeriodMs = random.pick(FAULT_PERIODS_MS);
  const repeat = async (minMs: number, maxMs: number, step: () => void | Promise<void>): Promise<void> => {
    while (clock.elapsed() < faultPeriodMs) {
      await sleep(clock, random.duration(minMs, maxMs));
      await step();
    }
  };
  await workload.start();
  await Promise.all([
    repeat(100, faultGapMs, () => inject(env, deployment, random.weighted(faults), () => undefined)),
    repeat(50, changeGapMs, () => workload.changeSomething()),
  ]);
  env.note('The faults have stopped');
  await settle(env, [workload], [deployment], SETTLE_LIMITS);
}
