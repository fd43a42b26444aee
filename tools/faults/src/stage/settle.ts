import { sleep } from '@muster/controller-runtime';
import { type Deployment, isLed } from './faults.ts';
import type { Stage, Workload } from './stage.ts';

export interface Patience {
  /** How long the wanted state may take to come. */
  readonly limitMs: number;
  /** How long it must then last, with no write. */
  readonly quietMs: number;
}

const LOOK_EVERY_MS = 1000;

/** Once faults have stopped, waits for the wanted state and for the end of all writes. */
export async function settle(
  stage: Stage,
  workloads: readonly Workload[],
  deployments: readonly Deployment[],
  { limitMs, quietMs }: Patience,
): Promise<void> {
  const { clock } = stage;
  const replicas = deployments.flatMap((each) => each.replicas);
  const sent = (): number => replicas.reduce((sum, { writes }) => sum + writes, 0);
  // Silence proves nothing while nobody leads.
  const areLed = (): boolean => deployments.every((each) => isLed(each, clock.now()));
  for (const replica of replicas) replica.disarm();
  for (const workload of workloads) await workload.relent();

  const deadline = clock.now() + limitMs;
  let [writes, quietSince] = [sent(), clock.now()];
  let noted: string | undefined;
  for (;;) {
    await sleep(clock, LOOK_EVERY_MS);
    const lack = areLed() ? workloads.map((each) => each.lack()).find(Boolean) : 'no replica leads';
    if (lack && lack !== noted) stage.note(`Waiting, as ${(noted = lack)}`);
    if (lack || sent() !== writes) [writes, quietSince] = [sent(), clock.now()];
    if (clock.now() - quietSince >= quietMs) return;
    if (quietSince < deadline) continue;
    return lack
      ? stage.violated('the state becomes the wanted one', `after ${limitMs / 1000} s, ${lack}`)
      : stage.violated('writes stop', `the operator still writes after ${limitMs / 1000} s`);
  }
}
