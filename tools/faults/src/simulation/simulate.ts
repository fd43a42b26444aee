import type { Controller } from '@muster/controller-runtime';
import type { TestEnv, Violation } from '../env/env.ts';
import type { OperatorDeployment } from '../env/faults.ts';
import type { Workload } from '../env/workload.ts';
import { type ApiServer, OPERATOR } from './api-server.ts';
import { SimulatedReplica } from './replica.ts';
import { type Focus, runWorkload } from './run-workload.ts';
import type { SafeguardRemoval } from './safeguards.ts';
import { type Observers, simulatedEnv } from './simulated-env.ts';

/** Sets up one controller and its workload. */
export type Scenario = (
  env: TestEnv,
  api: ApiServer,
  options: Pick<SimulationOptions, 'annotation'>,
) => {
  readonly workload: Workload;
  readonly controllers: () => readonly Controller[];
  readonly watched: OperatorDeployment['watched'];
};

export interface SimulationOptions extends Observers {
  readonly removal?: SafeguardRemoval | undefined;
  readonly focus?: Focus | undefined;
  /** The key of an annotation that every job is submitted with. */
  readonly annotation?: string | undefined;
}

const LEASE = { namespace: 'operators', name: 'leader' };

/** Runs one seed, and resolves to the first violation. It replaces `Math.random`, so run one at a time. */
export async function simulate(
  scenario: Scenario,
  seed: number,
  settings: SimulationOptions,
): Promise<Violation | undefined> {
  const { removal = {}, focus } = settings;
  const { env, api, clock, violation } = simulatedEnv(seed, settings);
  const { workload, controllers, watched } = scenario(env, api, settings);
  const options = {
    env,
    api,
    lease: LEASE,
    maxLatencyMs: env.random.pick([5, 50, 400]),
    controllers: () => controllers().map((each) => removal.alterController?.(each) ?? each),
    alterClient: removal.alterClient ?? ((client) => client),
  } satisfies ConstructorParameters<typeof SimulatedReplica>[1];
  const replicas = [new SimulatedReplica('a', options), new SimulatedReplica('b', options)] as const;

  let isOver = false;
  const finished = runWorkload(env, workload, { user: OPERATOR, replicas, lease: LEASE, watched }, focus);
  const end = (): void => void (isOver = true);
  finished.then(end, end);
  while (!isOver && !violation()) await clock.advance(1000);
  for (const replica of replicas) replica.end('SIGKILL');
  if (!violation()) await finished;
  return violation();
}
