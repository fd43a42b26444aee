import { sleep } from '@muster/controller-runtime';
import { type Deployment, FAULTS, inject, isLed } from '../stage/faults.ts';
import type { Stage, Workload } from '../stage/stage.ts';

/** What only a real control plane can suffer. Each resolves to whether it happened. */
export type Outages = Readonly<Record<Outage, () => Promise<boolean>>>;

const OUTAGES = { 'API server restart': 0.3, 'etcd compaction': 1 };
const WEIGHTS = { ...FAULTS, ...OUTAGES };

type Outage = keyof typeof OUTAGES;
type Sort = keyof typeof WEIGHTS;

const isOutage = (sort: Sort): sort is Outage => sort in OUTAGES;

/** Deals faults to a real control plane, and counts those that strike. */
export class Storm {
  readonly #stage: Stage;
  readonly #deployments: readonly [Deployment, ...Deployment[]];
  readonly #outages: Outages;
  readonly #struck = new Map((Object.keys(WEIGHTS) as Sort[]).map((sort) => [sort, 0]));

  constructor(stage: Stage, deployments: readonly [Deployment, ...Deployment[]], outages: Outages) {
    this.#stage = stage;
    this.#deployments = deployments;
    this.#outages = outages;
  }

  get total(): number {
    return [...this.#struck.values()].reduce((sum, count) => sum + count);
  }

  /** The sorts that have yet to strike. */
  get missing(): Sort[] {
    return [...this.#struck].flatMap(([sort, count]) => (count === 0 ? [sort] : []));
  }

  /** Deals faults while the workloads are meddled with, for as long as `goesOn`. */
  async rage(workloads: readonly Workload[], goesOn: () => boolean): Promise<void> {
    const { clock, dice } = this.#stage;
    const repeat = async (longestGapMs: number, step: () => Promise<void>): Promise<void> => {
      while (goesOn()) {
        await step();
        await sleep(clock, dice.duration(300, longestGapMs));
      }
    };
    await Promise.all([
      repeat(3000, () => this.#strike()),
      ...workloads.map((each) => repeat(12_000, () => each.meddle())),
    ]);
  }

  async #strike(): Promise<void> {
    const { dice, clock, note, tally } = this.#stage;
    const deployment = dice.pick(this.#deployments);
    // With no leader, most faults would meet nothing.
    if (!isLed(deployment, clock.now())) return;
    const sort = (dice.chance(0.3) && dice.pick(this.missing)) || dice.weighted(WEIGHTS);
    const count = (): void => void this.#struck.set(sort, (this.#struck.get(sort) ?? 0) + 1);
    if (!isOutage(sort)) return inject(this.#stage, deployment, sort, count);
    note(`FAULT ${sort}`);
    if (!(await this.#outages[sort]())) return;
    tally(`fault: ${sort}`);
    count();
  }
}
