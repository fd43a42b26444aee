import { type Controller, ManualClock, sleep } from '@muster/controller-runtime';
import { ApiServer } from '../memory/api-server.ts';
import { memoryClient } from '../memory/client.ts';
import { describeChange } from '../stage/describe.ts';
import { Dice } from '../stage/dice.ts';
import { type Deployment, FAULTS, inject, LONGEST_FAULT_MS } from '../stage/faults.ts';
import { collectGarbage } from '../stage/garbage-collector.ts';
import { settle } from '../stage/settle.ts';
import type { Stage, Violation, Workload } from '../stage/stage.ts';
import { MemoryNetwork } from './network.ts';
import { SimulatedReplica } from './replica.ts';
import type { Sabotage } from './sabotage.ts';

/** Sets the stage for one controller. */
export type Subject = (
  stage: Stage,
  api: ApiServer,
) => {
  readonly workload: Workload;
  readonly controllers: () => readonly Controller[];
  readonly watched: Deployment['watched'];
};

export interface Run {
  readonly sabotage?: Sabotage | undefined;
  readonly trace?: ((line: string) => void) | undefined;
  readonly tally: (what: string) => void;
}

/** Most races need only a few seconds, and short seeds are cheap. The longest outlasts several Leases. */
const STORMS_MS = [8000, 8000, 15_000, 15_000, 45_000] as const;
/** A job that has failed again and again rightly waits up to five minutes before its next attempt. */
const PATIENCE = { limitMs: 6 * 60_000, quietMs: LONGEST_FAULT_MS };
const LEASE = { namespace: 'operators', name: 'leader' };

/** Plays one seed, and resolves to the first violation. It takes over `Math.random`, so run one at a time. */
export async function simulate(subject: Subject, seed: number, run: Run): Promise<Violation | undefined> {
  const { sabotage = {}, trace, tally } = run;
  const dice = new Dice(seed);
  const clock = new ManualClock();
  const api = new ApiServer(clock);
  let violation: Violation | undefined;
  const stage: Stage = {
    client: memoryClient(api, 'admin'),
    history: api.history,
    network: new MemoryNetwork(clock, dice),
    clock,
    dice,
    tally,
    note: (text) =>
      violation ? undefined : trace?.(`${(clock.elapsed() / 1000).toFixed(3).padStart(8)} ${text}`),
    violated: (rule, detail) => void (violation ??= { rule, detail }),
  };
  if (trace)
    api.history.follow((change) => [describeChange(change)].forEach((line) => line && stage.note(line)));
  // The runtime jitters its waits with it.
  Math.random = dice.fraction;

  collectGarbage(stage, memoryClient(api, 'system:kube-controller-manager'), () => dice.duration(10, 5000));
  const { workload, controllers, watched } = subject(stage, api);
  const options = {
    stage,
    api,
    lease: LEASE,
    slowestMs: dice.pick([5, 50, 400]),
    controllers: () => controllers().map((each) => sabotage.alterController?.(each) ?? each),
    alterClient: sabotage.alterClient ?? ((client) => client),
  } satisfies ConstructorParameters<typeof SimulatedReplica>[1];
  const replicas = [new SimulatedReplica('a', options), new SimulatedReplica('b', options)] as const;

  let isOver = false;
  const played = play(stage, workload, { replicas, lease: LEASE, watched });
  const end = (): void => void (isOver = true);
  played.then(end, end);
  while (!isOver && !violation) await clock.advance(1000);
  for (const replica of replicas) replica.end('SIGKILL');
  if (!violation) await played;
  return violation;
}

async function play(stage: Stage, workload: Workload, deployment: Deployment): Promise<void> {
  const { clock, dice } = stage;
  const faults = dice.skew(FAULTS);
  const [faultGapMs, actGapMs] = [dice.pick([4000, 10_000]), dice.pick([3000, 10_000])];
  const stormMs = dice.pick(STORMS_MS);
  const repeat = async (leastMs: number, mostMs: number, step: () => void | Promise<void>): Promise<void> => {
    while (clock.elapsed() < stormMs) {
      await sleep(clock, dice.duration(leastMs, mostMs));
      await step();
    }
  };
  await workload.start();
  await Promise.all([
    repeat(100, faultGapMs, () => inject(stage, deployment, dice.weighted(faults), () => undefined)),
    repeat(50, actGapMs, () => workload.meddle()),
  ]);
  stage.note('The faults have stopped');
  await settle(stage, [workload], [deployment], PATIENCE);
}
