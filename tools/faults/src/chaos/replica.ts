import { setTimeout as sleep } from 'node:timers/promises';
import { type Exit, type Operator, type OperatorOptions, startOperator } from '@muster/local-cluster';
import { Ambush, type Replica, type Spoil, type WatchBreak } from '../stage/faults.ts';
import type { Stage } from '../stage/stage.ts';
import { FaultyProxy } from './proxy.ts';

const RESTART_MS = 500;

/** A built operator behind a proxy of its own. Like a Deployment, it starts the program again whenever that ends. */
export class RealReplica implements Replica {
  readonly name: string;
  ledAt = 0;
  writes = 0;
  readonly #stage: Stage;
  readonly #ambush = new Ambush();
  readonly #proxy: FaultyProxy;
  #operator: Operator | undefined;
  #isRetired = false;

  constructor(name: string, stage: Stage, kubeconfig: string) {
    this.name = name;
    this.#stage = stage;
    this.#proxy = new FaultyProxy({
      kubeconfig,
      ambush: this.#ambush,
      onWrite: (what) => (this.writes++, stage.note(`${name}: ${what}`)),
      onLeading: () => (this.ledAt = stage.clock.now()),
      onExpired: () => stage.tally('watches that the API server itself found too old'),
      crash: async () => ((this.ledAt = 0), this.#operator?.kill()),
    });
  }

  /** Resolves after `retire`. */
  async run(options: OperatorOptions): Promise<void> {
    const kubeconfig = await this.#proxy.listen();
    while (!this.#isRetired) {
      const operator = await startOperator({ kubeconfig }, { ...options, waitForReady: false });
      this.#operator = operator;
      this.#stage.note(`${this.name} starts`);
      const exit = await (this.#isRetired ? operator.kill() : operator.exited);
      [this.#operator, this.ledAt] = [undefined, 0];
      this.#judge(exit, operator.logs());
      await sleep(RESTART_MS);
    }
    this.#proxy.close();
  }

  retire(): void {
    this.#isRetired = true;
    void this.#operator?.kill();
  }

  spoilWrite(spoil: Spoil, skip: number, onHit: () => void): void {
    this.#ambush.add(spoil, skip, onHit);
  }

  disarm(): void {
    this.#ambush.clear();
  }

  delayWatch(plural: string, ms: number): boolean {
    return this.#proxy.delayWatch(plural, ms);
  }

  breakWatch(plural: string, how: WatchBreak): boolean {
    return this.#proxy.breakWatch(plural, how);
  }

  stall(ms: number): boolean {
    return this.#proxy.stall(ms);
  }

  freeze(ms: number): boolean {
    const operator = this.#operator;
    this.#stage.clock.after(ms, () => operator === this.#operator && this.#signal('SIGCONT'));
    return this.#signal('SIGSTOP');
  }

  end(signal: 'SIGTERM' | 'SIGKILL'): boolean {
    return this.#signal(signal);
  }

  #signal(signal: NodeJS.Signals): boolean {
    try {
      return this.#operator !== undefined && process.kill(this.#operator.pid, signal);
    } catch {
      // It has just ended.
      return false;
    }
  }

  #judge({ code, signal }: Exit, log: string): void {
    const { note, tally, violated } = this.#stage;
    const hasLost = code === 1 && log.includes('Lost the Lease');
    note(`${this.name} has ended (${signal ?? code}). Its log:\n${log}`);
    if (hasLost) tally('leaders that lost the Lease and exited');
    const own = /^.*\b(?:Type|Range|Reference|Syntax)Error\b.*$/m.exec(log)?.[0];
    if (own || (code && !hasLost))
      violated(
        'the operator meets no error of its own',
        `${this.name}: ${own ?? log.trimEnd().split('\n').at(-1)}`,
      );
  }
}
