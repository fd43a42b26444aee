import { type Controller, type Logger, NotLeadingError, runControllers } from '@muster/controller-runtime';
import { ApiError, hasStatus, type KubeClient, TransportError } from '@muster/kube-client';
import type { ApiServer } from '../memory/api-server.ts';
import { type Call, memoryClient } from '../memory/client.ts';
import { Ambush, type Deployment, type Replica, type Spoil, type WatchBreak } from '../stage/faults.ts';
import type { Stage } from '../stage/stage.ts';
import { refereeCreations } from './creations.ts';
import { FaultyLink } from './faulty-link.ts';
import { ProcessClock } from './process-clock.ts';

export interface ReplicaOptions {
  readonly stage: Stage;
  readonly api: ApiServer;
  readonly lease: Deployment['lease'];
  readonly slowestMs: number;
  /** Makes one process's controllers. */
  readonly controllers: () => readonly Controller[];
  readonly alterClient: (client: KubeClient) => KubeClient;
}

interface Process {
  readonly clock: ProcessClock;
  readonly link: FaultyLink;
  readonly stop: AbortController;
}

/** The operator's own `runControllers`, as a process that can be frozen, stopped and killed. */
export class SimulatedReplica implements Replica {
  readonly name: string;
  ledAt = 0;
  writes = 0;
  readonly #options: ReplicaOptions;
  readonly #ambush = new Ambush();
  #process: Process | undefined;

  constructor(name: string, options: ReplicaOptions) {
    this.name = name;
    this.#options = options;
    this.#start();
  }

  spoilWrite(spoil: Spoil, skip: number, onHit: () => void): void {
    this.#ambush.add(spoil, skip, onHit);
  }

  disarm(): void {
    this.#ambush.clear();
  }

  delayWatch(plural: string, ms: number): boolean {
    return this.#process?.link.delayWatch(plural, ms) ?? false;
  }

  breakWatch(plural: string, how: WatchBreak): boolean {
    return this.#process?.link.breakWatch(plural, how) ?? false;
  }

  stall(ms: number): boolean {
    this.#process?.link.stall(ms);
    return this.#process !== undefined;
  }

  freeze(ms: number): boolean {
    this.#process?.clock.freeze(ms);
    return this.#process !== undefined;
  }

  end(signal: 'SIGTERM' | 'SIGKILL'): boolean {
    const process = this.#process;
    if (process && signal === 'SIGKILL') this.#bury(process);
    else process?.clock.after(0, () => process.stop.abort());
    return process !== undefined;
  }

  #start(): void {
    const { stage, api, lease, slowestMs, controllers, alterClient } = this.#options;
    const clock = new ProcessClock(stage.clock);
    const link = new FaultyLink({
      stage,
      api,
      clock,
      slowestMs,
      ambush: this.#ambush,
      onWrite: () => (this.writes += 1),
      onServed: (call, error) => this.#served(call, error),
      crash: () => this.#bury(process),
    });
    const process: Process = { clock, link, stop: new AbortController() };
    this.#process = process;
    stage.note(`${this.name} starts`);
    runControllers(controllers(), {
      client: alterClient(refereeCreations(stage, memoryClient(api, 'operator', link))),
      log: this.#logger(clock),
      signal: process.stop.signal,
      election: lease,
      workers: 2,
      clock,
    })
      .catch((error: unknown) =>
        stage.violated('the operator meets no error of its own', `it ended with ${error}`),
      )
      .finally(() => this.#bury(process));
  }

  #bury({ clock, link }: Process): void {
    if (clock.isDead) return;
    const { stage } = this.#options;
    clock.kill();
    link.close();
    this.#process = undefined;
    stage.note(`${this.name} has ended`);
    stage.clock.after(stage.dice.duration(200, 5000), () => this.#start());
  }

  #served({ verb, plural, name }: Call, error: unknown): void {
    const { stage } = this.#options;
    if (error && (!(error instanceof ApiError) || hasStatus(error, 400))) throw error;
    if (plural === 'leases' && !error && (verb === 'create' || verb === 'replace'))
      this.ledAt = stage.clock.now();
    if (plural !== 'leases' && plural !== 'events' && verb !== 'watch')
      stage.note(
        `${this.name}: ${verb} ${plural} ${name ?? ''}${error instanceof ApiError ? ` -> ${error.status}` : ''}`,
      );
  }

  #logger(clock: ProcessClock): Logger {
    const { stage } = this.#options;
    const write = ({ err }: { err?: unknown }, message: string): void => {
      if (clock.isDead) return;
      stage.note(`${this.name} logs: ${message}${err ? ` (${err})` : ''}`);
      const isExpected =
        err instanceof ApiError ||
        err instanceof TransportError ||
        err instanceof NotLeadingError ||
        /Lease/.test(message);
      if (err && !isExpected)
        stage.violated('the operator meets no error of its own', `${message}: ${(err as Error).stack}`);
    };
    return { debug: () => undefined, info: write, warn: write, error: write };
  }
}
