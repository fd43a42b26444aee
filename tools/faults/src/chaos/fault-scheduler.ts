import { sleep } from '@muster/controller-runtime';
import type { TestEnv, Workload } from '../env/env.ts';
import { FAULTS, hasLeader, inject, type OperatorDeployment } from '../env/faults.ts';

/** The faults that need a real control plane. Each resolves to whether it happened. */
export type Outages = Readonly<Record<Outage, () => Promise<boolean>>>;

const OUTAGES = { 'API server restart': 0.3, 'etcd compaction': 1 };
const WEIGHTS = { ...FAULTS, ...OUTAGES };

type Outage = keyof typeof OUTAGES;
type FaultKind = keyof typeof WEIGHTS;

const isOutage = (kind: FaultKind): kind is Outage => kind in OUTAGES;

/** Injects random faults into a real control plane, and counts those that had an effect. */
export class FaultScheduler {
  readonly #env: TestEnv;
  readonly #deployments: readonly [OperatorDeployment, ...OperatorDeployment[]];
  readonly #outages: Outages;
  readonly #injected = new Map((Object.keys(WEIGHTS) as FaultKind[]).map((kind) => [kind, 0]));

  constructor(
    env: TestEnv,
    deployments: readonly [OperatorDeployment, ...OperatorDeployment[]],
    outages: Outages,
  ) {
    this.#env = env;
    this.#deployments = deployments;
    this.#outages = outages;
  }

  get total(): number {
    return [...this.#injected.values()].reduce((sum, count) => sum + count);
  }

  /** The kinds of fault that have not had an effect yet. */
  get missing(): FaultKind[] {
    return [...this.#injected].flatMap(([kind, count]) => (count === 0 ? [kind] : []));
  }

  /** Injects faults and changes the workloads, for as long as `shouldContinue` returns true. */
  async run(workloads: readonly Workload[], shouldContinue: () => boolean): Promise<void> {
    const { clock, random } = this.#env;
    const repeat = async (maxGapMs: number, step: () => Promise<void>): Promise<void> => {
      while (shouldContinue()) {
        await step();
        await sleep(clock, random.duration(300, maxGapMs));
      }
    };
    await Promise.all([
      repeat(3000, () => this.#injectOne()),
      ...workloads.map((each) => repeat(12_000, () => each.changeSomething())),
    ]);
  }

  async #injectOne(): Promise<void> {
    const { random, clock, note, count } = this.#env;
    const deployment = random.pick(this.#deployments);
    // With no leader, most faults would have no effect.
    if (!hasLeader(deployment, clock.now())) return;
    const kind = (random.chance(0.3) && random.pick(this.missing)) || random.weighted(WEIGHTS);
    const onHit = (): void => void this.#injected.set(kind, (this.#injected.get(kind) ?? 0) + 1);
    if (!isOutage(kind)) return inject(this.#env, deployment, kind, onHit);
    note(`FAULT ${kind}`);
    if (!(await this.#outages[kind]())) return;
    count(`fault: ${kind}`);
    onHit();
  }
}
