import { sleep } from '@muster/controller-runtime';
import type { TestEnv, Workload } from './env.ts';
import { hasLeader, type OperatorDeployment } from './faults.ts';

export interface SettleLimits {
  /** How long it may take to reach the desired state. */
  readonly limitMs: number;
  /** How long it must then last, with no write. */
  readonly quietMs: number;
}

const CHECK_EVERY_MS = 1000;

/** Once faults have stopped, waits for the desired state and for the end of all writes. */
export async function settle(
  env: TestEnv,
  workloads: readonly Workload[],
  deployments: readonly OperatorDeployment[],
  { limitMs, quietMs }: SettleLimits,
): Promise<void> {
  const { clock } = env;
  const replicas = deployments.flatMap((each) => each.replicas);
  const sent = (): number => replicas.reduce((sum, { writes }) => sum + writes, 0);
  // Without a leader nobody writes, so an absence of writes would prove nothing.
  const haveLeaders = (): boolean => deployments.every((each) => hasLeader(each, clock.now()));
  for (const replica of replicas) replica.clearWriteFaults();
  for (const workload of workloads) await workload.stopActivity();

  const deadline = clock.now() + limitMs;
  let [writes, quietSince] = [sent(), clock.now()];
  let noted: string | undefined;
  for (;;) {
    await sleep(clock, CHECK_EVERY_MS);
    const difference = haveLeaders()
      ? workloads.map((each) => each.difference()).find(Boolean)
      : 'no replica leads';
    if (difference && difference !== noted) env.note(`Waiting, as ${(noted = difference)}`);
    if (difference || sent() !== writes) [writes, quietSince] = [sent(), clock.now()];
    if (clock.now() - quietSince >= quietMs) return;
    if (quietSince < deadline) continue;
    return difference
      ? env.violated('the desired state is reached', `after ${limitMs / 1000} s, ${difference}`)
      : env.violated('writes stop', `the operator still writes after ${limitMs / 1000} s`);
  }
}
