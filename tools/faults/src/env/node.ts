import { timestamp } from '@muster/controller-runtime';
import { Nodes } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Undo } from './control-plane.ts';
import { nodeOf, type TestEnv } from './env.ts';
import { Processes } from './processes.ts';
import { retryUntilAnswered } from './requests.ts';

/** A time during which the node could not be reached, in milliseconds since the epoch. */
export interface Outage {
  readonly from: number;
  until?: number;
}

/** One workload's node, and what can be wrong with it. */
export class FaultyNode {
  readonly name: string;
  /** Whether the kubelet refuses to admit this pod. */
  rejects: (pod: Pod) => boolean = () => false;
  /** How far its clock is ahead. */
  skewMs: () => number = () => 0;
  /** The kubelet does nothing until this has resolved. */
  reachable: Promise<void> | undefined;
  readonly outages: Outage[] = [];
  readonly processes = new Processes();
  readonly #env: TestEnv;

  constructor(env: TestEnv, namespace: string) {
    this.name = nodeOf(namespace);
    this.#env = env;
  }

  now(): number {
    return this.#env.clock.now() + this.skewMs();
  }

  get isLost(): boolean {
    return this.outages.some(({ until }) => until === undefined);
  }

  /** Silences the kubelet, and marks the Node as kube-controller-manager would. */
  async disconnect(): Promise<Undo> {
    const { clock } = this.#env;
    const outage: Outage = { from: clock.now() };
    let reconnect = (): void => undefined;
    this.outages.push(outage);
    this.reachable = new Promise((resolve) => (reconnect = resolve));
    await this.#setReady('Unknown');
    return async () => {
      await this.#setReady('True');
      outage.until = clock.now();
      reconnect();
    };
  }

  async #setReady(status: 'True' | 'Unknown'): Promise<void> {
    const { client, clock } = this.#env;
    const conditions = [{ type: 'Ready', status, lastTransitionTime: timestamp(clock.now()) }];
    const patch = { type: 'merge', body: { status: { conditions } } } as const;
    await retryUntilAnswered(clock, () =>
      client.patch(Nodes, { name: this.name }, patch, { subresource: 'status' }),
    );
  }
}
